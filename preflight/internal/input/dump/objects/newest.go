package objects

import (
	"bytes"
	"time"
)

// pastTense lists the fields that say when something happened. Deadlines and expiries, such as deletionTimestamp,
// lie in the future and would age everything.
var pastTense = map[string]bool{
	"acquireTime": true, "completionTime": true, "creationTimestamp": true, "eventTime": true, "finishedAt": true,
	"firstTimestamp": true, "lastHeartbeatTime": true, "lastObservedTime": true, "lastProbeTime": true,
	"lastScheduleTime": true, "lastTimestamp": true, "lastTransitionTime": true, "lastUpdateTime": true,
	"lastUpdated": true, "renewTime": true, "startTime": true, "startedAt": true, "startedTime": true, "timeAdded": true,
}

// newest is the latest past-tense timestamp seen.
type newest struct {
	time.Time
	// text is Time in UTC, which lets most timestamps be passed over without parsing them.
	text []byte
}

func (n *newest) scan(object []byte) {
	const opening = len(`":"2006-01-02`)
	// A timestamp's T is rare elsewhere, and so is quick to look for.
	for from := min(opening, len(object)); ; from++ {
		at := bytes.IndexByte(object[from:], 'T')
		if at < 0 {
			return
		}
		from += at
		if key := object[:from-opening]; hasPrefix(object[len(key):], `":"2`) {
			value, _, _ := bytes.Cut(object[len(key)+len(`":"`):], []byte(`"`))
			n.offer(key[bytes.LastIndexByte(key, '"')+1:], value)
		}
	}
}

func (n *newest) offer(key, value []byte) {
	if value[len(value)-1] == 'Z' && bytes.Compare(value, n.text) <= 0 || !pastTense[string(key)] {
		return
	}
	if at, err := time.Parse(time.RFC3339, string(value)); err == nil && at.After(n.Time) {
		n.Time = at.UTC().Truncate(time.Second)
		n.text = n.AppendFormat(n.text[:0], time.RFC3339)
	}
}
