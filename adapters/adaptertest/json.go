package adaptertest

import (
	"encoding/json"
	"strings"
)

// JSON returns each row as an object whose keys are in the order of the columns.
func (d Data) JSON() (objects []string) {
	for _, row := range d.Rows {
		members := make([]string, len(row))
		for i, cell := range row {
			member, _ := json.Marshal(map[string]any{d.Columns[i]: cell}) // text always encodes
			members[i] = string(member[1 : len(member)-1])
		}
		objects = append(objects, "{"+strings.Join(members, ",")+"}")
	}
	return objects
}
