package personal

import "maps"

// A rule gives a kind to the names that end in one of its terms, so that
// `home_phone` is personal and `phone_verified` is not.
type rule struct {
	kind  Kind
	needs need
	terms set
}

// A need is what the rest of the name, or the table, must say for a rule to apply.
type need int

const (
	nothing need = iota
	// noThing: the name doesn't say that it is a thing's, as `server_address` does.
	noThing
	// person: it is a person's, by its name or else by its table.
	person
	// personsOwn: as person, but a word that isn't known to mean one rules it out, as in `plan_name`.
	personsOwn
	// address: it is part of a person's address.
	address
	// fullAddress: as address, with another part beside it, as `state` is also a status.
	fullAddress
)

var rules = []rule{
	{Email, nothing, setOf(`email emailaddress emailaddr mailaddress mailaddr emailto emailfrom emailcc emailbcc mailto mailfrom replyto bcc`)},
	{Email, personsOwn, setOf(`mail emailid`)},
	{Network, noThing, setOf(`ip ipv ipaddress ipaddr ipvaddress macaddress macaddr remoteaddr remoteaddress forwardedfor imei`)},
	{Phone, nothing, setOf(`phone telephone tel cellphone mobilephone fax msisdn landline callerid phonenumber phoneno phonenum phonenbr
		telephonenumber telephoneno telno mobilenumber mobileno mobilenum cellnumber faxnumber faxno smsnumber whatsappnumber
		contactnumber contactno callernumber`)},
	{Phone, noThing, setOf(`mobile`)},
	{Phone, personsOwn, setOf(`cell sms whatsapp pager homenumber worknumber`)},
	{Identity, nothing, setOf(`ssn socialsecurity socialsecuritynumber socialsecurityno taxid taxpayerid taxnumber nationalid nationalidnumber
		nationalinsurancenumber governmentid passport passportnumber passportno passportid driverlicense driverslicense drivinglicence
		licensenumber licenseno licencenumber licenceno licenseplate cardnumber cardno ccnumber creditcard debitcard cvv cvc
		iban accountnumber accountno bankaccount routingnumber sortcode medicalrecordnumber insurancenumber`)},
	{Birth, nothing, setOf(`birthdate birthday birthyear dateofbirth yearofbirth datebirth dob bday bornon bornat`)},
	{Birth, person, setOf(`born birth`)},
	{Name, nothing, setOf(`firstname lastname middlename givenname familyname maidenname surname forename fname lname middleinitial
		namefirst namelast namemiddle namegiven namefamily username realname nameoncard cardholder accountholder`)},
	{Name, noThing, setOf(`fullname`)},
	{Name, personsOwn, setOf(`name nickname displayname screenname initials attn careof login handle alias`)},
	{Contact, nothing, setOf(`emergencycontact nextofkin`)},
	{Contact, personsOwn, setOf(`skype twitter linkedin facebook instagram telegram twitterhandle linkedinurl contactinfo contactdetails`)},
	{Postcode, nothing, setOf(`postalcode postcode zipcode postal zip zippostal addresszip`)},
	{Street, noThing, setOf(`address addr street streetname streetaddress addressline addrline streetline housenumber houseno streetnumber pobox`)},
	{Street, fullAddress, setOf(`line apartment apt suite building`)},
	{Locality, address, setOf(`city cityname town hometown locality suburb municipality neighborhood neighbourhood county province provincecode
		provincename prefecture country countrycode countryname countryiso countryisocode`)},
	{Locality, fullAddress, setOf(`state statecode statename region regioncode regionname district`)},
	{Position, address, setOf(`latitude longitude lat lng lon coordinates geolocation`)},
	{Employer, personsOwn, setOf(`company companyname employer employername organization organisation`)},
	{Picture, personsOwn, setOf(`picture photo avatar pictureurl photourl avatarurl`)},
	{Private, nothing, setOf(`salary`)},
	{Private, person, setOf(`gender sex ethnicity religion nationality citizenship maritalstatus sexualorientation birthplace placeofbirth`)},
	{Private, personsOwn, setOf(`age race income bloodtype`)},
}

var (
	people = setOf(`user customer cust client contact employee emp member patient person people student staff subscriber recipient sender
		lead prospect candidate applicant guest visitor attendee participant passenger traveler traveller driver owner author buyer shopper
		payer payee donor volunteer teacher instructor doctor physician nurse manager salesperson agent admin assignee reporter requester
		submitter reviewer commenter creator respondent signer invitee beneficiary holder cardholder guardian spouse mother father
		resident worker individual profile identity consumer caller addressee consignee teammate collaborator enduser`)

	// things have names, and even addresses, that are not a person's.
	things = setOf(`product item sku category brand company organization organisation org business team group department store shop
		warehouse branch office site project app application service server host domain web url file folder table column schema job task
		event campaign template list segment tag plan order invoice subscription ticket survey form role contract wallet token
		memory network gateway proxy repo repository bank school course venue restaurant hotel airport channel workspace
		membership ownership`)

	// deals are made with a person, so an address in one is that person's.
	deals = setOf(`order invoice shipment delivery payment charge transaction booking reservation subscription account card checkout`)

	// addressRoles say whose address it is.
	addressRoles = setOf(`address addr billing bill shipping ship shipto billto mailing postal delivery home residence residential`)

	// variants tell one of a person's names or numbers from another.
	variants = setOf(`primary secondary alternate alternative alt other default preferred legal personal private public work home
		current previous old new original formatted normalized canonical raw full short display from to`)

	// forms may follow a term without changing what the column holds.
	forms = setOf(`value text txt str string raw plain normalized normalised canonical formatted lower lowercase hash hashed md sha e
		c json list one two three primary secondary alt other home work business office mobile personal billing shipping full
		national international local digits ext extension signup`)

	// flags start the name of a setting or a count.
	flags = setOf(`is has can should allow accept enable disable show hide use receive require num count total avg max min`)

	// parts end the name of a table that holds more of what its other words name.
	parts = setOf(`data detail info information attribute property field trait metadata meta record history archive backup
		snapshot custom merge extension master dim tbl table v`)

	// weakNames are in a log or a list of repositories as often as in a table of people.
	weakNames = setOf(`username fullname`)

	postal      = setOf(`address addr mailing postal`)
	numberWords = setOf(`number no num nbr`)
	places      = setOf(`location geo geolocation place`)
	messages    = setOf(`email mail message sms call`)
	parties     = setOf(`from to cc sender recipient fromnumber tonumber`)
	writers     = setOf(`author sender recipient`)

	// unmistakable terms end a run of letters whatever comes before them.
	unmistakable = setOf(`email emailaddress phonenumber firstname lastname username address postalcode zipcode birthdate customer employee`)
)

// listings are tables that are named for what they list, with the columns that then hold it.
var listings = []struct {
	kind            Kind
	tables, columns set
}{
	{Email, setOf(`email emailaddress`), setOf(`value address original normalized canonical`)},
	{Phone, setOf(`phone telephone phonenumber mobile`), setOf(`value number num no digits e original normalized formatted national international extension`)},
	{Name, setOf(`name`), setOf(`first last middle given family full formatted`)},
	{Street, setOf(`address`), setOf(`value formatted full number unit`)},
	{Contact, setOf(`contact contactmethod contactpoint contactchannel`), setOf(`value number`)},
}

// vocabulary has the words into which a run of letters may be parted.
var vocabulary = func() set {
	all := setOf(`id code type status first last`)
	for _, s := range []set{people, things, deals, addressRoles, variants, forms, flags, parts, numberWords, places} {
		maps.Copy(all, s)
	}
	for _, r := range rules {
		maps.Copy(all, r.terms)
	}
	return all
}()
