package coordinator

// Goal returns the project's goal in full.
func (p *Project) Goal() (string, error) {
	charter, err := p.charter()
	return charter.Goal, err
}
