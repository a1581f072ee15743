package report

// Outcome says how a roll, or one step of it, ends.
type Outcome string

// The outcomes.
const (
	Completes      Outcome = "completes"
	Stalls         Outcome = "stalls"
	OutcomeUnknown Outcome = "unknown" // A stall is possible, or evidence is missing.
)

// Rehearsal is the upgrade as it was played on the snapshot.
type Rehearsal struct {
	Outcome Outcome `json:"outcome"`
	// StalledAt is the first node that is certain not to drain.
	StalledAt string `json:"stalledAt,omitempty"`
	Strategy  string `json:"strategy,omitempty"`
	// Groups says how each pool of nodes was taken to roll, and why.
	Groups []NodeGroup `json:"groups,omitempty"`
	// Steps has one entry for each upgraded node, in order.
	Steps []Step `json:"steps"`
}

// Step is one node's turn.
type Step struct {
	Node    string  `json:"node"`
	Outcome Outcome `json:"outcome"`
	Evicted int     `json:"evicted"`
	// Pending counts the replacements that fit nowhere while the node is out.
	Pending int `json:"pending,omitempty"`
	// Checks point to the checks whose findings explain a stall here.
	Checks []string `json:"checks,omitempty"`
	// CPU is in millicores and Memory in bytes, both as they were before the roll.
	CPU    Usage `json:"cpu"`
	Memory Usage `json:"memory"`
}

// Usage compares what pods request with what a node offers.
type Usage struct {
	Requested   int64 `json:"requested"`
	Allocatable int64 `json:"allocatable"`
}

// Migration says where one VM's CPU lets it go.
type Migration struct {
	VM      Object   `json:"vm"`
	Node    string   `json:"node"`
	Targets []string `json:"targets"`
}
