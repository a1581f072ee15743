package views

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// MachineConfigs keeps what each config says about disks. The text of its files and units is never kept.
var MachineConfigs = snapshot.DefineFunc(snapshot.View{
	Group: MachineConfigGroup, Version: "v1", Kind: "MachineConfig", Resource: "machineconfigs", Custom: true,
}, decodeMachineConfig)

// The folders of devices that exist only once something has given them their name.
const (
	RAIDDevices       = "/dev/md/"
	PartitionDevices  = "/dev/disk/by-partlabel/"
	FilesystemDevices = "/dev/disk/by-label/"
)

// MachineConfig is the part of a node's Ignition config that makes and mounts devices.
type MachineConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Mounts            []Mount `json:"mounts,omitempty"`
	// Devices are those that Ignition creates.
	Devices []string `json:"devices,omitempty"`
	// Scripted lists the folders of devices that a unit or script may add to, and the mount units that a service prepares.
	Scripted []string `json:"scripted,omitempty"`
	// Remote is set when the config includes another from an address.
	Remote bool `json:"remote,omitempty"`
}

// Mount is a systemd mount unit, or a change to one.
type Mount struct {
	Unit string `json:"unit"`
	// Defined is set where this config says what to mount. Device is empty unless that is in one of the named folders.
	Defined bool   `json:"defined,omitempty"`
	Device  string `json:"device,omitempty"`
	// Enabled is nil where the config doesn't say.
	Enabled *bool `json:"enabled,omitempty"`
	NoFail  bool  `json:"noFail,omitempty"`
}

// IsRendered tells whether a MachineConfig is a pool's merged config.
func IsRendered(config metav1.Object) bool {
	return slices.ContainsFunc(config.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == "MachineConfigPool"
	})
}

// ignition has the fields of both spec 2 and spec 3.
type ignition struct {
	Ignition struct {
		Config struct {
			Append, Merge []struct{ Source string }
			Replace       struct{ Source string }
		}
	}
	Storage struct {
		RAID        []struct{ Name string }
		Disks       []struct{ Partitions []struct{ Label string } }
		LUKS        []struct{ Label string }
		Filesystems []struct {
			Label string
			Mount struct{ Label string }
		}
		Files []struct{ Contents struct{ Source string } }
	}
	Systemd struct{ Units []ignitionUnit }
}

type ignitionUnit struct {
	Name, Contents string
	Enabled        *bool
	Enable, Mask   bool
	Dropins        []struct{ Contents string }
}

func decodeMachineConfig(raw snapshot.Raw, _ *snapshot.Pool) (*MachineConfig, error) {
	var object struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Config ignition }
	}
	if err := unmarshalLoosely(raw.Data, &object); err != nil {
		return nil, err
	}
	source := &object.Spec.Config
	includes := source.Ignition.Config
	config := &MachineConfig{
		ObjectMeta: object.Metadata, Devices: source.devices(),
		Remote: len(includes.Append)+len(includes.Merge) > 0 || includes.Replace.Source != "",
	}
	for _, file := range source.Storage.Files {
		config.readScript(fromDataURL(file.Contents.Source))
	}
	for _, unit := range source.Systemd.Units {
		config.readUnit(unit)
	}
	slices.Sort(config.Scripted)
	config.Scripted = slices.Compact(config.Scripted)
	return config, nil
}

func (i *ignition) devices() (devices []string) {
	add := func(folder, name string) {
		if name != "" {
			devices = append(devices, folder+strings.TrimPrefix(name, folder))
		}
	}
	for _, array := range i.Storage.RAID {
		add(RAIDDevices, array.Name)
	}
	for _, disk := range i.Storage.Disks {
		for _, partition := range disk.Partitions {
			add(PartitionDevices, partition.Label)
		}
	}
	for _, volume := range i.Storage.LUKS {
		add(FilesystemDevices, volume.Label)
	}
	for _, filesystem := range i.Storage.Filesystems {
		add(FilesystemDevices, cmp.Or(filesystem.Label, filesystem.Mount.Label))
	}
	return devices
}

// deviceTools are the programs that can make a device in each folder.
var deviceTools = map[string][]string{
	RAIDDevices:       {"mdadm"},
	PartitionDevices:  {"sgdisk", "sfdisk", "parted ", "systemd-repart"},
	FilesystemDevices: {"mkfs", "mke2fs", "e2label", "xfs_admin", "tune2fs"},
}

func (c *MachineConfig) readScript(text string) {
	for folder, tools := range deviceTools {
		if slices.ContainsFunc(tools, func(tool string) bool { return strings.Contains(text, tool) }) {
			c.Scripted = append(c.Scripted, folder)
		}
	}
}

var unitSetting = regexp.MustCompile(`(?m)^[ \t]*(\w+)[ \t]*=[ \t]*(.*?)[ \t\r]*$`)

func (c *MachineConfig) readUnit(unit ignitionUnit) {
	text := unit.Contents
	for _, dropin := range unit.Dropins {
		text += "\n" + dropin.Contents
	}
	settings := map[string][]string{}
	for _, match := range unitSetting.FindAllStringSubmatch(text, -1) {
		settings[match[1]] = append(settings[match[1]], match[2])
	}
	units := func(keys ...string) (names []string) {
		for _, key := range keys {
			names = append(names, strings.Fields(strings.Join(settings[key], " "))...)
		}
		return names
	}
	if !strings.HasSuffix(unit.Name, ".mount") {
		c.readScript(text)
		for _, name := range units("Before") {
			if strings.HasSuffix(name, ".mount") && preparesDevices(unit.Name) {
				c.Scripted = append(c.Scripted, name)
			}
		}
		return
	}
	if slices.ContainsFunc(units("Requires", "Wants", "BindsTo"), preparesDevices) {
		c.Scripted = append(c.Scripted, unit.Name)
	}
	mount := Mount{
		Unit:    unit.Name,
		Enabled: unit.Enabled,
		NoFail:  strings.Contains(strings.Join(settings["Options"], ","), "nofail"),
	}
	if unit.Mask || unit.Enable {
		enabled := !unit.Mask
		mount.Enabled = &enabled
	}
	if what := settings["What"]; len(what) > 0 {
		mount.Defined, mount.Device = true, namedDevice(what[len(what)-1])
	}
	c.Mounts = append(c.Mounts, mount)
}

// preparesDevices leaves out systemd's own services, which check or format a device that must be there already.
func preparesDevices(unit string) bool {
	return strings.HasSuffix(unit, ".service") && !strings.HasPrefix(unit, "systemd-")
}

func namedDevice(what string) string {
	what = strings.NewReplacer("PARTLABEL=", PartitionDevices, "LABEL=", FilesystemDevices, `"`, "", `\x20`,
		" ").Replace(what)
	for folder := range deviceTools {
		if strings.HasPrefix(what, folder) {
			return what
		}
	}
	return ""
}

func fromDataURL(source string) string {
	header, body, _ := strings.Cut(source, ",")
	if text, err := url.PathUnescape(body); err == nil {
		body = text
	}
	if strings.HasSuffix(header, ";base64") {
		return string(unpack(fromBase64(body)))
	}
	return body
}
