package views

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

const helmType = "helm.sh/release.v1"

// HelmReleases holds the deployed revision of each release.
// A check may declare it only when the user lets Secrets be read.
var HelmReleases = snapshot.DefineFunc(snapshot.View{
	ID:            "Secret/helm",
	Version:       "v1",
	Kind:          "Secret",
	Resource:      "secrets",
	Namespaced:    true,
	FieldSelector: "type=" + helmType,
}, decodeHelmRelease)

// HelmRelease lists the objects that a release made with an alpha or beta API.
type HelmRelease struct {
	metav1.ObjectMeta `json:"metadata"`
	Release           string         `json:"release"`
	Resources         []HelmResource `json:"resources,omitempty"`
	Unreadable        bool           `json:"unreadable,omitempty"`
}

// HelmResource names one object of a release.
type HelmResource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

type secret struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Type     string            `json:"type"`
	// Data stays in base64 until it is needed, since dumps replace it with other text.
	Data map[string]string `json:"data"`
}

func (s *secret) identity() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       s.Metadata.Namespace,
		Name:            s.Metadata.Name,
		ResourceVersion: s.Metadata.ResourceVersion,
	}
}

var documentStart = regexp.MustCompile(`(?m)^---.*$`)

func decodeHelmRelease(raw snapshot.Raw, _ *snapshot.Pool) (*HelmRelease, error) {
	var s secret
	if err := snapshot.Unmarshal(raw.Data, &s); err != nil || s.Type != helmType ||
		s.Metadata.Labels["status"] != "deployed" {
		return nil, err
	}
	var content struct {
		Manifest string `json:"manifest"`
	}
	release := &HelmRelease{ObjectMeta: s.identity(), Release: s.Metadata.Labels["name"]}
	release.Unreadable = snapshot.Unmarshal(unpack(fromBase64(string(fromBase64(s.Data["release"])))), &content) != nil
	for _, document := range documentStart.Split(content.Manifest, -1) {
		if !strings.Contains(document, "alpha") && !strings.Contains(document, "beta") {
			continue
		}
		var head struct {
			metav1.TypeMeta `json:",inline"`
			Metadata        NameRef `json:"metadata"`
		}
		if yaml.Unmarshal([]byte(document), &head) != nil {
			release.Unreadable = true
		} else if strings.Contains(head.APIVersion, "alpha") || strings.Contains(head.APIVersion, "beta") {
			release.Resources = append(release.Resources, HelmResource{head.APIVersion, head.Kind, head.Metadata.Name})
		}
	}
	return release, nil
}

// fromBase64 returns nil for other text.
func fromBase64(text string) []byte {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	return data
}

// unpack undoes gzip where the data has it, and stops at a size that no real release or script reaches.
func unpack(data []byte) []byte {
	const limit = 32 << 20
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	unpacked, _ := io.ReadAll(io.LimitReader(reader, limit)) // A damaged stream gives its start, which then fails to parse.
	return unpacked
}
