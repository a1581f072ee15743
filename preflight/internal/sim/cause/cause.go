// Package cause holds the terms in which the simulator, and the rules that plug into it, say why a drain waits.
package cause

// Kind names one way in which a drain stalls. Exactly one check claims each kind, and reports it.
type Kind string

// Cause is the facts behind a stall. Each rule of the simulator has a type of its own for them.
type Cause interface{ Kind() Kind }

// Refusal is a "no" from a rule outside the simulator, in that rule's words. The simulator only passes it on.
type Refusal struct {
	// Reason is a short name for the rule, such as "pod-security".
	Reason string
	// Message says what is refused and why; Remedy says what to do about it, in whole sentences.
	Message, Remedy string
	// Doubt is empty when the refusal is certain. Otherwise it completes "it depends on …".
	Doubt string
}
