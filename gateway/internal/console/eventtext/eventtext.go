// Package eventtext puts rows of the audit log into words, for the Audit pages
// and a person's security log.
package eventtext

import "time"

// A Description is a row in words.
type Description struct {
	At   time.Time
	What string

	// Facts may hold an app's own words. Advice is only ever ours.
	Facts, Advice string
	Alarming      bool
}
