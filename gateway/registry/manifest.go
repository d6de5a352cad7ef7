package registry

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/gateway/tool/tomlfile"
)

// MaxManifestBytes is the largest manifest that the registry reads.
const MaxManifestBytes = 256 << 10

// A manifest is a file, and what its [module] table says.
type manifest struct {
	Module
	file, text string
}

func parse(file, text string) (manifest, error) {
	if len(text) > MaxManifestBytes {
		return manifest{}, fmt.Errorf("%s: a manifest has at most 256 KiB: split it into several modules", file)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	var doc struct {
		Module struct {
			ID, Name, Description, Version, Provider string
			Dependencies                             map[string]string
		}
	}
	if err := toml.Unmarshal([]byte(text), &doc); err != nil {
		errs := tomlfile.Errors{File: file}
		errs.Add(tomlfile.LineOf(err), "%w", err)
		return manifest{}, errs.Err()
	}
	m := doc.Module
	return manifest{Module{
		ID: m.ID, Name: m.Name, Description: m.Description, Version: m.Version,
		Provider: cmp.Or(m.Provider, defaultProvider), Dependencies: m.Dependencies,
	}, file, text}, nil
}

// older is false if either version can't be read.
func older(a, b string) bool {
	x, errX := semver.NewVersion(a)
	y, errY := semver.NewVersion(b)
	return errX == nil && errY == nil && x.LessThan(y)
}

// satisfies is false if the version or the range can't be read.
func satisfies(version, versions string) bool {
	v, errV := semver.NewVersion(version)
	c, errC := semver.NewConstraint(versions)
	return errV == nil && errC == nil && c.Check(v)
}
