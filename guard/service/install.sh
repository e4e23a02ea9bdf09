#!/bin/sh
# Installs the agents program that this service runs into ~/.local/bin (or $AGENTS_BIN). It changes nothing else.
set -eu
endpoint=@ENDPOINT@
checksum=@CHECKSUM@
built_for=@PLATFORM@

here=$(uname -sm | tr 'A-Z ' 'a-z/' | sed 's/x86_64/amd64/; s/aarch64/arm64/')
if [ "$here" != "$built_for" ]; then
	echo "This service has agents for $built_for, and this machine is $here. Build it from source instead." >&2
	exit 1
fi

bin=${AGENTS_BIN:-$HOME/.local/bin}
mkdir -p "$bin"
file=$(mktemp "$bin/.agents.XXXXXX")
trap 'rm -f "$file"' EXIT
curl -fsS "$endpoint/download/agents" -o "$file"

if command -v sha256sum >/dev/null; then got=$(sha256sum <"$file"); else got=$(shasum -a 256 <"$file"); fi
if [ "${got%% *}" != "$checksum" ]; then
	echo "The download does not match its checksum, so nothing was installed." >&2
	exit 1
fi
chmod 755 "$file"
mv "$file" "$bin/agents"
echo "Installed $bin/agents. Next, in a repository:"
echo "  agents guard connect --endpoint $endpoint --project NAME --api-key-file FILE"
