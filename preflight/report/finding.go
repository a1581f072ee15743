package report

// Severity says what a finding means for the upgrade.
type Severity string

// The severities, gravest first.
const (
	Blocker Severity = "blocker" // The upgrade will hang, be refused, lose quorum or data, or leave a node behind.
	Warning Severity = "warning" // Downtime, or a risk that depends on something that the API doesn't show.
	Info    Severity = "info"    // Worth knowing.
)

// Finding is one thing that a check found.
type Finding struct {
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	// Reason is a short name for this kind of finding within its check, such as "never-opens".
	Reason string `json:"reason,omitempty"`
	// Fingerprint is the same for the same problem in another run.
	Fingerprint string `json:"fingerprint"`
	// Object is nil for a finding about the whole cluster.
	Object *Object `json:"object,omitempty"`
	// Message gives the fault and its consequence in one sentence.
	Message string `json:"message"`
	// Evidence has one fact a line. Leading spaces show a chain of causes.
	Evidence []string `json:"evidence"`
	Remedy   Remedy   `json:"remedy"`
	// CausedBy is the fingerprint of the finding that this one is a consequence of. Mend that one first.
	CausedBy string `json:"causedBy,omitempty"`
	// PossibleStall marks a warning of a stall that is not certain.
	PossibleStall bool `json:"possibleStall,omitempty"`
	// Rank orders the findings of one check and severity: the higher it is, the more the finding matters.
	Rank int `json:"rank,omitempty"`
	// Waiver is set when the configuration accepts this finding, which then doesn't count for the verdict.
	Waiver *Waiver `json:"waiver,omitempty"`
}

// Object names a Kubernetes object.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// String gives "Kind namespace/name".
func (o Object) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Remedy says what to do about a finding.
type Remedy struct {
	// Text is the whole remedy in prose. Where there are Steps, it ends with them, numbered.
	Text string `json:"text"`
	// Steps are to be taken in order.
	Steps []string `json:"steps,omitempty"`
	// Commands carry out the remedy, in order. They are quoted for a POSIX shell.
	Commands []string `json:"commands,omitempty"`
	// Fixes are alternatives, best first. With any one of them the rehearsal got past the stall, and did no lasting harm.
	Fixes []Fix `json:"fixes,omitempty"`
}

// Action is the kind of change that a Fix makes.
type Action string

// The changes that the rehearsal tries.
const (
	Scale       Action = "scale"        // Apply Patch to the workload, or its autoscaler, in Object.
	RelaxBudget Action = "relax-budget" // Apply Patch to the budget in Object.
	Uncordon    Action = "uncordon"     // Apply Patch to the Node in Object.
	AddNode     Action = "add-node"     // Add a node like the one in Object.
	RaiseQuota  Action = "raise-quota"  // Apply Patch to the ResourceQuota in Object.
	FewerNodes  Action = "fewer-nodes"  // Take no more than MaxUnavailable nodes at once.
	Reorder     Action = "reorder"      // Upgrade the nodes in Nodes first, in that order.
)

// Fix is one change, in a form that a program can apply.
type Fix struct {
	Action Action  `json:"action"`
	Text   string  `json:"text"`
	Object *Object `json:"object,omitempty"`
	// Patch is a JSON merge patch.
	Patch          string   `json:"patch,omitempty"`
	Nodes          []string `json:"nodes,omitempty"`
	Command        string   `json:"command,omitempty"`
	MaxUnavailable int      `json:"maxUnavailable,omitempty"`
	// ManagedBy names the Helm release, Argo CD application or Flux object that would revert a patch to Object.
	ManagedBy string `json:"managedBy,omitempty"`
}

// Waiver records why a finding is accepted.
type Waiver struct {
	Reason  string `json:"reason"`
	Expires string `json:"expires,omitempty"`
}
