package upgrade

// HarvesterFrom tells whether the cluster runs this Harvester release or a later one. A development build, whose
// version has no numbers, is taken for the newest.
func (p *Hop) HarvesterFrom(release string) bool {
	return p.Name == Harvester && (!p.Version.Known() || p.Version.AtLeast(release))
}

// ReplacesNodes tells whether each node, with its disks, gives way to a new one.
func (p *Hop) ReplacesNodes() bool { return p.Strategy == Surge || p.Strategy == Replace }
