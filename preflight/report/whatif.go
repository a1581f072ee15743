package report

// WhatIf is set when manifests were applied to the cluster before it was judged. The rest of the report is about the
// cluster with them.
type WhatIf struct {
	Changes []Change `json:"changes"`
	// Unchanged counts the objects that the manifests leave as they are, as far as the checks can see.
	Unchanged int `json:"unchanged"`
	// PassedOver lists the kinds among the manifests that were not applied.
	PassedOver []string `json:"passedOver,omitempty"`
	// Unknown has a line for each manifest with fields that this build doesn't know, and was told to pass over.
	Unknown []string `json:"unknown,omitempty"`

	// VerdictBefore is the verdict on the cluster as it is.
	VerdictBefore Verdict `json:"verdictBefore,omitempty"`
	// New has the fingerprints of the findings that the manifests bring, or whose severity they change.
	New []string `json:"new,omitempty"`
	// Resolved has the findings that they end.
	Resolved []Finding `json:"resolved,omitempty"`
}

// Change is what the manifests do to one object.
type Change struct {
	Object Object `json:"object"`
	Added  bool   `json:"added,omitempty"`
	// Details has a line for each field that changes, then what becomes of the object's pods.
	Details []string `json:"details,omitempty"`
}
