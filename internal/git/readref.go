package git

import "context"

// ReadRef returns the commit of one ref of a clone, read in process. It is "" for a ref that does not exist.
func ReadRef(ctx context.Context, clone, ref string) (string, error) {
	reader, err := NewReader(clone)
	if err != nil {
		return "", err
	}
	refs, err := reader.Refs(ctx, ref)
	return refs[ref], err
}
