package sim

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file guesses what volumes and images are from their names, since nothing else in the API tells.

// These match one whole word of a name.
var (
	dataWord    = regexp.MustCompile(`^(.*data|data(base|dir|store)s?|.*db|storage|store|wal|journal)$`)
	notDataWord = regexp.MustCompile(`^(meta|tz|user)data$`)
	scratchWord = regexp.MustCompile(`^(.*(tmp|cache|config|conf|cert|socket|sock|shm|secret|token|plugin)|` +
		`(var)?(log|run)|temp|temporary|template|scratch|configmap|configuration|certificate|home|tls|bin|script|` +
		`work|working|workspace|shared?|empty|init|initdb|tool|dbus)(s|d|dir|fs)?$`)
	// foreignWord marks what belongs to an injected sidecar, or holds keys, whatever else the name says.
	foreignWord = regexp.MustCompile(`^(istio|istiod|linkerd|kuma|dapr|datadog|inject|secrets|trust)$`)
	// databaseWord gives away a database whose image is not known.
	databaseWord = regexp.MustCompile(`^(pg|postgres|postgresql|mysql|mariadb|mongo|mongodb)(data)?$`)
)

func wordsOf(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
}

func hasWord(name string, word *regexp.Regexp) bool {
	return slices.ContainsFunc(wordsOf(name), word.MatchString)
}

// A purpose is what a name says of a volume.
type purpose uint8

const (
	forOthers purpose = iota
	forScratch
	unstated
	forData
)

func purposeOf(name string) purpose {
	saysData := func(word string) bool {
		return dataWord.MatchString(word) && !notDataWord.MatchString(word) && !scratchWord.MatchString(word)
	}
	switch {
	case hasWord(name, foreignWord):
		return forOthers
	case slices.ContainsFunc(wordsOf(name), saysData):
		return forData
	case hasWord(name, scratchWord):
		return forScratch
	case slices.Contains(wordsOf(name), "volume"): // It says too little to outweigh a word such as "config".
		return forData
	}
	return unstated
}

var (
	// runtimePath matches the folders of the kernel, the kubelet and the container runtime.
	runtimePath = regexp.MustCompile(`^/(dev|proc|run|sys|` +
		`var/(cache|log|run|lib/(containerd|containers|docker|kubelet)))?(/|$)`)
	// systemPath matches the folders of the operating system, in which people do put data at times.
	systemPath = regexp.MustCompile(`^/usr(/local)?$|^/(etc|lib|opt/cni|tmp|var/tmp|` +
		`usr/(local/)?(s?bin|cuda|etc|include|lib|lib64|libexec|nvidia|share|src))(/|$)`)
	// logsOrSocket matches a volume's name or its path.
	logsOrSocket = regexp.MustCompile(`(\b|_)logs?$|sock(ets?)?$`)
)

// belongsToNode tells whether a path is the node's own, and no place for a workload's data.
func belongsToNode(folder string) bool {
	folder = path.Clean(folder)
	return runtimePath.MatchString(folder) || systemPath.MatchString(folder) && purposeOf(path.Base(folder)) != forData
}

// imageOf matches the images of some programs and of their editions, but not of their exporters and operators.
func imageOf(programs string) *regexp.Regexp {
	const edition = `(-(alpine|ce|cluster|community|ee|enterprise|galera|ha|oss|repmgr|server|sharded|stack|xtradb|\d+))*`
	return regexp.MustCompile(`(^|/)(cp-)?(` + programs + `)` + edition + `(:[^/]*|@.*)?$`)
}

var (
	databaseImage = imageOf(`arangodb|cassandra|clickhouse|cockroach|couchbase|couchdb|elasticsearch|etcd|influxdb|` +
		`kafka|mariadb|minio|mongo|mongodb|mssql|mssql/server|mysql|neo4j|opensearch|percona|percona-server-mongodb|` +
		`pgvector|postgis|postgres|postgresql|qdrant|rabbitmq|scylla|solr|spilo|timescaledb|zookeeper`)
	// prometheusImage is a database, but also a common sidecar that only passes metrics on.
	prometheusImage = imageOf(`prometheus`)
	cacheImage      = imageOf(`keydb|memcached|redis|valkey`)
)

// perPodDriver matches a word in the name of a CSI driver that gives each pod its own keys, socket or image.
var perPodDriver = regexp.MustCompile(`^(cert|secrets?|spiffe|sharedresource|image|datadoghq|dynatrace)$`)
