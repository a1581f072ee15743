package objects

import (
	"bytes"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// pastTense lists the fields of a status that say when something happened. Deadlines and expiries lie in the future,
// and would age everything.
var pastTense = map[string]bool{
	"completionTime": true, "finishedAt": true, "lastHeartbeatTime": true, "lastProbeTime": true,
	"lastScheduleTime": true, "lastTransitionTime": true, "lastUpdateTime": true, "lastUpdated": true,
	"startTime": true, "startedAt": true, "startedTime": true,
}

// newest is the latest of some timestamps.
type newest struct{ at time.Time }

func (n *newest) offer(at time.Time) {
	if at.After(n.at) {
		n.at = at.UTC().Truncate(time.Second)
	}
}

// UnmarshalJSON takes a timestamp, or the past-tense timestamps within an object.
func (n *newest) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		n.offerText(data[1:])
		return nil
	}
	for from := 0; ; from++ {
		at := bytes.Index(data[from:], []byte(`"20`))
		if at < 0 {
			return nil
		}
		from += at
		if pastTense[string(lastKey(data[:from]))] {
			n.offerText(data[from+1:])
		}
	}
}

// offerText takes the text after a timestamp's opening quote.
func (n *newest) offerText(text []byte) {
	text, _, _ = bytes.Cut(text, []byte(`"`))
	if at, err := snapshot.ParseTime(text); err == nil {
		n.offer(at)
	}
}

// lastKey returns the name of the member whose value follows this JSON text, or nil.
func lastKey(text []byte) []byte {
	text, isMember := bytes.CutSuffix(bytes.TrimRight(text, blanks), []byte(":"))
	if !isMember {
		return nil
	}
	text = bytes.TrimSuffix(bytes.TrimRight(text, blanks), []byte(`"`))
	return text[bytes.LastIndexByte(text, '"')+1:]
}
