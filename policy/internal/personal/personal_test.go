package personal

import (
	"cmp"
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	// Each table has its columns by kind. One without a type is text.
	for table, want := range map[string]map[Kind]string{
		"members": {
			Name:  "name, givenName, SURNAME, display_name, user_name, nickname",
			Email: "e_mail, workemail, email2, email_normalized, backup_emails text[]",
			Phone: "MobilePhone, phone_home, tel_no bigint", Birth: "dob date, birth_year smallint", Identity: "ssn integer",
			Locality: "city, state, country_name", Employer: "company", Picture: "avatar_url", Private: "gender, salary numeric",
			Network: "last_seen_from inet, signup_ip", Secret: "password_hash",
			"": "id integer, email_verified boolean, has_phone, email_status, email_template, email_sent_at timestamp(3) with time zone, " +
				"emails integer, phones integer, address_id, address uuid, home_city integer, plan_name, last_login, order_state, hotel, message",
		},
		"purchase_orders": {
			Email: "email", Name: "shipToName, buyer_name", Street: "billingaddressline1", Postcode: "SHIP_ZIP",
			Locality: "billingcity, billing_state", "": "name, number, product_name, payment_state",
		},
		"shipping_addresses":      {Name: "name", Street: "line1, line_2", Locality: "town, region", Position: "lat numeric", "": "company, kind"},
		"guest_phone_numbers":     {Phone: "value, number", "": "label, type"},
		"applicant_emails":        {Email: "address", "": "status"},
		"patient_names":           {Name: "given, family", "": "use"},
		"VisitorLocationDetails":  {Locality: "city, country_code", "": "time_zone"},
		"sms_messages":            {Contact: "from, to", "": "body, state"},
		"rsvps":                   {Name: "name", Email: "email", "": "title"},
		"customer":                {Name: "c_name", Phone: "c_phone", Locality: "c_city", "": "c_key integer"},
		"tblcustomer":             {Name: "cuname", Locality: "cucity, custate", "": "cuid"},
		"customer_tags":           {"": "name, value"},
		"user_memberships":        {"": "name, state"},
		"customers_of_a_workflow": {"": "name, state, city"},
		"companies":               {Email: "email", "": "name, country, picture"},
		"cities":                  {"": "name, city, state, country, latitude numeric"},
		"repositories":            {"": "name, full_name"},
		"servers":                 {"": "server_name, server_address, server_ip inet"},
		"jobs":                    {"": "title, max_salary numeric, state"},
	} {
		var columns []Column
		var kinds []Kind
		for kind, list := range want {
			for column := range strings.SplitSeq(list, ", ") {
				name, columnType, _ := strings.Cut(column, " ")
				columns, kinds = append(columns, Column{Name: name, Type: cmp.Or(columnType, "text")}), append(kinds, kind)
			}
		}
		for i, got := range Classify(table, columns) {
			if got != kinds[i] {
				t.Errorf("%s.%s: got %q, want %q", table, columns[i].Name, got, kinds[i])
			}
		}
	}
}

func FuzzClassify(f *testing.F) {
	for _, name := range []string{"", "_", "1", "s", "é", "è", "e_s", strings.Repeat("zipcode", 9)} {
		f.Add(name, name)
	}
	f.Fuzz(func(t *testing.T, table, name string) {
		if len(table) > 63 || len(name) > 63 {
			t.Skip("Postgres has no such name")
		}
		columns := []Column{{Name: name}, {Name: name + "é"}, {Name: name + "è"}, {Name: name + "_email"}}
		if kinds := Classify(table, columns); len(kinds) != len(columns) {
			t.Errorf("got %q", kinds)
		}
	})
}
