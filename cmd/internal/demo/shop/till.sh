# subtotal PRICE...
subtotal() {
	sum=0
	for price; do sum=$((sum + price)); done
	echo "$sum"
}

for part in parts/*.sh; do
	[ ! -f "$part" ] || . "./$part"
done
