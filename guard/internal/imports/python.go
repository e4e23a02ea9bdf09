package imports

import "strings"

func (r *reader) python(i int) int {
	switch starts := r.At(i).First || r.Is(i-1, ";") || r.Is(i-1, ":"); {
	case r.Is(i, "import_module") || r.Is(i, "__import__"):
		name := r.argument(i)
		rest := strings.TrimLeft(name, ".")
		r.add(i, upward(len(name)-len(rest))+slashed(rest))
	case starts && r.Is(i, "import"):
		names, end := r.pythonList(i+1, "")
		for _, name := range names {
			r.add(i, name)
		}
		return end
	case starts && r.Is(i, "from"):
		at := i + 1
		for r.Is(at, ".") {
			at++
		}
		module, end := r.dotted(at)
		if !r.Is(end, "import") {
			return at - 1
		}
		if module != "" {
			module += "/"
		}
		if r.Is(end+1, "(") {
			end++
		}
		module = upward(at-i-1) + module
		names, end := r.pythonList(end+1, module)
		r.add(i, append([]string{strings.TrimSuffix(module, "/")}, names...)...)
		return end
	}
	return i
}

// upward turns Python's leading dots into a relative path.
func upward(dots int) string {
	if dots == 1 {
		return "./"
	}
	return strings.Repeat("../", min(max(dots-1, 0), longest))
}

func (r *reader) pythonList(i int, prefix string) ([]string, int) {
	var names []string
	for {
		name, end := r.dotted(i)
		if name != "" && len(prefix) < longest {
			names = append(names, prefix+name)
		}
		if r.Is(end, "as") {
			end += 2
		}
		if !r.Is(end, ",") {
			return names, end - 1
		}
		i = end + 1
	}
}
