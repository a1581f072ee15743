package controlplane

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// A request is logged on arrival, before it is answered, so the log is complete as soon as a client has finished.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
- {level: None, users: [system:apiserver, ` + systemUser + `]}
- {level: Metadata}
`

// A Request is an entry of the API server's audit log.
type Request struct {
	// Verb is as in RBAC: get, list, watch, create and so on.
	Verb string
	URI  string
	// Group, Resource and Subresource are empty for a path such as /version.
	Group, Resource, Subresource string
}

// Requests returns all that a user has asked of the API server, allowed or not. It needs [Options.Audit].
// A service account's user is "system:serviceaccount:NAMESPACE:NAME".
func (c *Cluster) Requests(user string) ([]Request, error) {
	if !c.options.Audit {
		return nil, errors.New("the cluster was started without Options.Audit")
	}
	log, err := os.ReadFile(c.file("audit.log"))
	if err != nil {
		return nil, err
	}
	var requests []Request
	// Someone else's entry may be half written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event struct {
			Verb, RequestURI string
			User             struct{ Username string }
			ObjectRef        struct{ APIGroup, Resource, Subresource string }
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		if object := event.ObjectRef; event.User.Username == user {
			requests = append(requests,
				Request{event.Verb, event.RequestURI, object.APIGroup, object.Resource, object.Subresource})
		}
	}
	return requests, nil
}
