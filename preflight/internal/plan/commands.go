package plan

import (
	"slices"
	"strconv"

	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// Commands are ours that go with a hop, quoted for a POSIX shell.
type Commands struct {
	Snapshot string `json:"snapshot"`
	Check    string `json:"check"`
	// Watch is empty where no node takes part.
	Watch  string `json:"watch,omitempty"`
	Verify string `json:"verify"`
}

// Flags are those of the user's that each of the Commands takes too.
type Flags struct {
	Snapshot, Check, Watch, Verify []string
	// Nodes and MaxUnavailable are those two flags, if given. They don't suit every hop.
	Nodes, MaxUnavailable []string
}

func (f Flags) commands(hop *upgrade.Hop, planned *Hop) Commands {
	saved := "before-" + planned.To + ".json.gz"
	target := []string{"--to", planned.To}
	if planned.WorkersWait {
		target = append(target, "--control-plane-only")
	} else {
		target = append(target, f.Nodes...)
	}
	pace := f.paceFlag(hop, planned)
	commands := Commands{
		Snapshot: command("snapshot", []string{"-o", saved}, f.Snapshot),
		Check:    command("check", target, pace, f.Check),
		Verify:   command("verify", []string{"--before", saved}, target, []string{"--wait", "5m"}, f.Verify),
	}
	switch {
	case len(hop.Nodes) == 0:
	case hop.MaxUnavailableGiven:
		commands.Watch = command("watch", target, pace, f.Watch)
	default:
		commands.Watch = command("watch", target, f.Watch)
	}
	return commands
}

func command(name string, args ...[]string) string {
	return words.Command(append([]string{"preflight", name}, slices.Concat(args...)...)...)
}

// paceFlag makes `check` judge the advised roll. The flag holds for all workers, so it can speak for one group only.
func (f Flags) paceFlag(hop *upgrade.Hop, planned *Hop) []string {
	workers := slices.DeleteFunc(slices.Clone(planned.Groups), func(group *Group) bool { return group.Managers })
	tooFast := func(group *Group) bool { return group.Advised() < group.MaxUnavailable }
	switch {
	case hop.MaxUnavailableGiven && !slices.ContainsFunc(workers, tooFast):
		return f.MaxUnavailable
	case len(workers) != 1 || workers[0].Advised() == workers[0].Current:
		return nil
	}
	return []string{"--max-unavailable", strconv.Itoa(workers[0].Advised())}
}
