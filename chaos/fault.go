package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
)

// A Fault is one way to break a cluster. It is a pointer to a struct that encoding/json can save:
// its exported fields go to the journal after Plan, and Heal must work from them alone, in another process.
type Fault interface {
	// Kind names the type in the journal, and never changes.
	Kind() string
	// Plan changes nothing in the cluster. It makes the fault's choices, from random alone,
	// and keeps them in the fault's fields with whatever Heal will need.
	Plan(ctx context.Context, c *Cluster, random *rand.Rand) (Plan, error)
	Inject(ctx context.Context, c *Cluster) error
	// Confirm is polled until it returns nil. It looks at the cluster for the fault's effect.
	Confirm(ctx context.Context, c *Cluster) error
	// Heal is safe to repeat, after a partial Inject, and without any.
	Heal(ctx context.Context, c *Cluster) error
}

// A Plan tells what a fault is about to do. The zero values are those that an existing cluster refuses.
type Plan struct {
	// Summary reads as an order: "cordon worker-2".
	Summary string `json:"summary"`
	// Nodes are those that the fault acts on.
	Nodes []string `json:"nodes,omitempty"`
	// Stops are the nodes whose etcd member, if they have one, stops voting.
	Stops []string `json:"stops,omitempty"`
	// ThroughAPI says that Inject and Heal use the Kubernetes API and nothing else.
	ThroughAPI bool `json:"throughAPI"`
	// Undoable says that Heal puts back all that Inject changed.
	Undoable bool `json:"undoable"`
	// UsersOwn marks a command that the scenario's author gave with its undo. No guard can see what it does.
	UsersOwn bool `json:"usersOwn,omitempty"`

	// The rest is for the guards, and doesn't go to the journal.

	// Takes are the nodes that take no new pods while the fault stands.
	Takes []string `json:"-"`
	// Victims are the pods that it acts on, and Objects what else it makes or changes.
	Victims []Victim `json:"-"`
	Objects []Object `json:"-"`
	// Rights are all that Inject, Confirm and Heal need.
	Rights []Right `json:"-"`
}

// ErrNothingTouched, from a fault's Plan or Confirm, says that it has no target in scope.
// The experiment is inconclusive.
var ErrNothingTouched = errors.New("the fault touches nothing")

// A Condition returns nil when it holds, and otherwise what it saw in its place.
type Condition func(context.Context) error
