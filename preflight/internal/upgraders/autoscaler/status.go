package autoscaler

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// status is what the autoscaler last wrote of its node groups. The tags are those of its YAML, from 1.30 on.
type status struct {
	Time   string  `json:"time"`
	Groups []group `json:"nodeGroups"`
}

type group struct {
	// Name is the provider's.
	Name   string `json:"name"`
	Health struct {
		Status     string `json:"status"`
		NodeCounts struct {
			Registered struct {
				Ready int `json:"ready"`
			} `json:"registered"`
		} `json:"nodeCounts"`
		Target int  `json:"cloudProviderTarget"`
		Max    *int `json:"maxSize"`
	} `json:"health"`
	ScaleUp struct {
		Status      string `json:"status"`
		BackoffInfo struct {
			ErrorCode string `json:"errorCode"`
		} `json:"backoffInfo"`
	} `json:"scaleUp"`
}

const textHeading = "Cluster-autoscaler status at "

// parseStatus gives no groups for text that it can't read.
func parseStatus(text string) status {
	if rest, isText := strings.CutPrefix(strings.TrimSpace(text), textHeading); isText {
		return parseText(rest)
	}
	var parsed status
	if yaml.Unmarshal([]byte(text), &parsed) != nil {
		return status{}
	}
	return parsed
}

var counter = regexp.MustCompile(`(\w+)=(\d+)`)

// parseText reads the format of the releases before 1.30, from the time in its heading on.
func parseText(text string) status {
	heading, body, _ := strings.Cut(text, "\n")
	parsed := status{Time: strings.TrimRight(heading, ":\r")}
	_, body, _ = strings.Cut(body, "NodeGroups:")
	for line := range strings.Lines(body) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		word, _, _ := strings.Cut(strings.TrimSpace(value), " ")
		if key == "Name" {
			parsed.Groups = append(parsed.Groups, group{Name: word})
		}
		if len(parsed.Groups) == 0 {
			continue
		}
		switch last := &parsed.Groups[len(parsed.Groups)-1]; key {
		case "ScaleUp":
			last.ScaleUp.Status = word
		case "Health":
			last.Health.Status = word
			last.readCounters(value)
		}
	}
	return parsed
}

func (g *group) readCounters(text string) {
	for _, match := range counter.FindAllStringSubmatch(text, -1) {
		n, err := strconv.Atoi(match[2])
		switch {
		case err != nil:
		case match[1] == "ready":
			g.Health.NodeCounts.Registered.Ready = n
		case match[1] == "cloudProviderTarget":
			g.Health.Target = n
		case match[1] == "maxSize":
			g.Health.Max = &n
		}
	}
}

// age is zero where the status has no time that can be read.
func (s status) age(now time.Time) time.Duration {
	stamp, _, _ := strings.Cut(s.Time, " m=")
	written, err := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", stamp)
	if err != nil {
		return 0
	}
	return now.Sub(written)
}
