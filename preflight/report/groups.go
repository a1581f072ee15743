package report

// NodeGroup is a pool of nodes, and how it was taken to roll.
type NodeGroup struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
	// Upgrader is a name that --upgrader takes. Why says what shows it, and UpgraderAssumed is set where nothing does.
	Upgrader        string `json:"upgrader"`
	UpgraderAssumed bool   `json:"upgraderAssumed,omitempty"`
	Why             string `json:"why"`
	Strategy        string `json:"strategy"`
	// MaxUnavailable is how many of its nodes are drained at once.
	MaxUnavailable int `json:"maxUnavailable"`
	// Drain describes the drain in words. It is empty where there is none.
	Drain string `json:"drain,omitempty"`
	// Notes say where the settings come from, and which were assumed.
	Notes []string `json:"notes,omitempty"`
}
