package bootimages

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// image is how a template names what it boots.
type image struct {
	name string
	// fixed is set for an id that can never come to mean another image.
	fixed bool
	// floating is set where the image is looked up at each launch.
	floating bool
}

func imageOf(config *views.BootConfig) image {
	if ami := cmp.Or(config.AMI.ID, config.AMI.ARN); ami != "" {
		return image{name: path.Base(ami), fixed: true}
	}
	if volume := config.RootVolume.SourceUUID; volume != "" {
		return image{name: volume, fixed: isUUID(volume)}
	}
	for _, disk := range config.Disks {
		if disk.Boot && disk.Image != "" {
			return image{name: disk.Image, floating: strings.Contains(disk.Image, "/family/")}
		}
	}
	for _, filter := range config.AMI.Filters {
		if len(filter.Values) > 0 {
			return image{name: strings.Join(filter.Values, ",")}
		}
	}
	ref := cmp.Or(config.Image.Marketplace, config.Image.ComputeGallery, config.Image.SharedGallery,
		config.Image.Filter, &config.Image)
	name := cmp.Or(config.Template, ref.ResourceID, ref.URL, ref.ID,
		strings.TrimSpace(cmp.Or(ref.Name, ref.SKU)+" "+ref.Version))
	return image{name: name, fixed: isUUID(name), floating: name == ""}
}

var isUUID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString

// build is what is known of an image. Any field may be zero.
type build struct {
	openShift, rhel upgrade.Version
	date            time.Time
	// id is the part of the name that a stream would list.
	id string
}

func (b build) known() bool { return b.openShift.Known() || b.rhel.Known() || !b.date.IsZero() }

func (b build) String() string {
	var parts []string
	if b.openShift.Known() {
		parts = append(parts, "OpenShift "+b.openShift.Text)
	}
	if b.rhel.Known() {
		parts = append(parts, "RHEL "+b.rhel.Text)
	}
	if !b.date.IsZero() {
		parts = append(parts, b.date.Format(time.DateOnly))
	}
	return strings.Join(parts, ", ")
}

var (
	// openShiftBuild matches 412.86.202308081039-0: OpenShift 4.12 on RHEL 8.6. GCP's names have hyphens for the dots.
	openShiftBuild = regexp.MustCompile(`(?:^|\D)(4(\d{1,2})[.-](\d{1,2})[.-]20\d{6,10}(?:[.-]\d+)?)`)
	// rhelBuild matches 9.6.20250715-0, as images are named from OpenShift 4.19 on.
	rhelBuild = regexp.MustCompile(`(?:^|\D)((9|1\d)[.-](\d{1,2})[.-]20\d{6}(?:[.-]\d+)?)`)
	// namedRelease matches rhcos-4.12.10 on the mirrors, and Azure's aro_417 and 4.8.2021122100.
	namedRelease = regexp.MustCompile(`(?:rhcos-4\.|aro_4| 4\.)(\d{1,2})\b`)
	day          = regexp.MustCompile(`(?:^|\D)(20\d\d)-?([01]\d)-?([0-3]\d)(?:\d\d|\d{4}|\d{6})?(?:\D|$)`)
)

// parseRHCOS reads the build id in the name of an RHCOS image.
func parseRHCOS(name string) build {
	b := build{date: dateIn(name)}
	if m := openShiftBuild.FindStringSubmatch(name); m != nil {
		b.id, b.openShift = m[1], upgrade.ParseVersion("4."+m[2])
		if len(m[3]) == 2 {
			b.rhel = upgrade.ParseVersion(m[3][:1] + "." + m[3][1:])
		} else if m[2] == "10" { // 410.8 is 4.1.0 on RHEL 8, where 410.84 is 4.10 on RHEL 8.4.
			b.openShift = upgrade.Minor(4, 1)
		}
	} else if m := rhelBuild.FindStringSubmatch(name); m != nil {
		b.id, b.rhel = m[1], upgrade.ParseVersion(m[2]+"."+m[3])
	} else if m := namedRelease.FindStringSubmatch(name); m != nil {
		b.openShift = upgrade.ParseVersion("4." + m[1])
	}
	return b
}

// dateIn returns the day in a name such as amazon-eks-node-1.29-v20240625, or zero.
func dateIn(name string) time.Time {
	m := day.FindStringSubmatch(name)
	if m == nil || isUUID(name) || strings.HasPrefix(name, "ami-") {
		return time.Time{}
	}
	date, _ := time.Parse("20060102", strings.Join(m[1:], "")) // Digits that are no date give zero.
	return date
}

var eksName = regexp.MustCompile(`^(?:amazon-eks-.*|bottlerocket-aws-k8s)-1\.(\d+)-`)

// kubeletIn returns the Kubernetes minor in the name of an EKS image, or 0.
func kubeletIn(name string) int {
	m := eksName.FindStringSubmatch(name)
	if m == nil {
		return 0
	}
	minor, _ := strconv.Atoi(m[1])
	return minor
}

// listedIn tells whether a stream has the image, by its id, its name or its build.
func (i image) listedIn(stream []string) bool {
	words := strings.Fields(path.Base(i.name))
	return slices.ContainsFunc(append(words, parseRHCOS(i.name).id), func(name string) bool {
		_, found := slices.BinarySearch(stream, name)
		return found
	})
}
