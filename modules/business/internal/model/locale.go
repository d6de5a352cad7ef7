package model

import (
	"cmp"
	"errors"
	"regexp"
	"sync"
	"time"
	_ "time/tzdata" // a container image may have no zones
)

// A Setting is what a field of a Single model provides for all modules.
type Setting string

// The settings.
const (
	CurrencySetting Setting = "currency"
	TimeZoneSetting Setting = "time_zone"
)

// defaultCurrency holds while no module provides one.
const defaultCurrency = "EUR"

// A Locale has the settings. Currency is that of an amount that names none, and
// Zone decides what day it is.
type Locale struct {
	Currency string
	Zone     *time.Location

	// CurrencyChosen is false while Currency is only the default.
	CurrencyChosen bool
}

// Today is the Date at a time.
func (l Locale) Today(now time.Time) string { return now.In(l.Zone).Format(time.DateOnly) }

// Locale reads the settings with single, which gives the record of a Single model.
func (s *Set) Locale(single func(*Model) (Record, error)) (Locale, error) {
	values, records := map[Setting]string{}, map[*Model]Record{}
	for setting, f := range s.Settings {
		if records[f.Model] == nil {
			r, err := single(f.Model)
			if err != nil {
				return Locale{}, err
			}
			records[f.Model] = r
		}
		values[setting], _ = records[f.Model][f.Name].(string)
	}
	zone, err := LoadZone(values[TimeZoneSetting])
	return Locale{Currency: cmp.Or(values[CurrencySetting], defaultCurrency), Zone: zone, CurrencyChosen: values[CurrencySetting] != ""}, err
}

var (
	currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)

	// zones spares reading a zone's file for each date.
	zones sync.Map
)

// LoadZone takes an IANA name, or "" for UTC. Its error is a predicate.
func LoadZone(name string) (*time.Location, error) {
	if zone, loaded := zones.Load(name); loaded {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local { // which could differ between replicas
		return time.UTC, errors.New("must be the name of a time zone, such as Europe/Berlin or UTC")
	}
	zones.Store(name, zone)
	return zone, nil
}

// check gives a predicate for a text that the setting can't have.
func (s Setting) check(text string) (err error) {
	if s == TimeZoneSetting {
		_, err = LoadZone(text)
	} else if s == CurrencySetting && !currencyCode.MatchString(text) {
		err = errors.New("must be three capital letters, such as EUR")
	}
	return err
}

// CurrencyIn follows the Currency of a money field from its record. It gives "" for
// that of the Locale.
func (f *Field) CurrencyIn(r Record, ref func(f *Field, id string) (Record, error)) (code string, err error) {
	for _, step := range f.Currency {
		if code, _ = r[step.Name].(string); code == "" || step.Kind != Ref {
			break
		}
		if r, err = ref(step, code); err != nil {
			return "", err
		}
	}
	return code, nil
}
