// Package marks names the labels that chaos puts on whatever it changes, and by which preflight knows its leftovers.
package marks

const (
	// MadeBy is on each object that a run made, and holds the run's id.
	MadeBy = "shakedown.dev/made-by"
	// CordonedBy is on each node that a run cordoned. It holds the run's id, a dash, and a word for the fault.
	CordonedBy = "shakedown.dev/cordoned-by"
	// PatchedBy starts the key of a label for each patch that stands on an object. Its value is the run's id.
	PatchedBy = "patched.shakedown.dev/"
	// Workload is on the namespace and the workloads of a built-in scenario, and holds that namespace's name.
	Workload = "shakedown.dev/run"
)

// FieldManager is the name under which chaos writes, so that the API server records which fields are still its own.
const FieldManager = "shakedown-chaos"
