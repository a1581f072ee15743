package objects

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lateStatusFields gives, by kind, a field that the API server always sends and kubectl prints near an object's end.
var lateStatusFields = map[string]string{
	"DaemonSet": "numberReady", "Deployment": "observedGeneration", "Namespace": "phase", "Node": "nodeInfo",
	"PersistentVolume": "phase", "PersistentVolumeClaim": "phase", "Pod": "phase",
	"PodDisruptionBudget": "expectedPods", "ReplicaSet": "replicas", "StatefulSet": "replicas",
}

// tail holds the last two pieces of a YAML stream. Cut YAML is mostly still valid, so the only sign of a cut is that
// the last object lacks what a cluster's objects have.
type tail [2]struct {
	job  job
	text []byte
}

func (t *tail) add(j job, text []byte) {
	t[0] = t[1]
	t[1].job = j
	t[1].text = bytes.Clone(text)
}

// outline is what shows whether an object came from a cluster, and whole.
type outline struct {
	Type
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
		Created   string `json:"creationTimestamp"`
		UID       string `json:"uid"`
	} `json:"metadata"`
	Spec   jsontext.Value            `json:"spec"`
	Status map[string]jsontext.Value `json:"status"`
}

// cutObject returns the object in which the stream ends early, or nil.
func (s *splitter) cutObject() *Object {
	var outlines [2]outline
	for i, piece := range s.tail {
		piece.job.aliases = false // They were counted when the piece was read.
		data, err := s.work.toJSON(piece.job, piece.text)
		if err != nil || json.Unmarshal(data, &outlines[i], lenient) != nil {
			return nil
		}
	}
	previous, last := outlines[0], outlines[1]
	if last.Metadata.Name == "" || !last.endsEarly(previous) {
		return nil
	}
	return &Object{Type: last.Type, Namespace: last.Metadata.Namespace, Name: last.Metadata.Name}
}

// endsEarly compares with the object before, since some people strip the status or the UID from all of them.
func (o outline) endsEarly(previous outline) bool {
	stored := o.Metadata.Created != "" || o.Metadata.UID != ""
	if stored && o.Metadata.UID == "" && previous.Metadata.UID != "" && o.Spec == nil && o.Status == nil {
		return true
	}
	field := lateStatusFields[o.Kind]
	switch {
	case field == "" || len(previous.Status) == 0 || o.Status[field] != nil:
		return false
	case o.Spec == nil && o.Status == nil:
		return stored || o.Kind == previous.Kind
	}
	return stored && (o.Kind != previous.Kind || previous.Status[field] != nil)
}
