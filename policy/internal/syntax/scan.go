package syntax

import (
	"errors"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"
	"google.golang.org/protobuf/encoding/protowire"
)

type token struct {
	start, end int32
	kind       pg.Token
	keyword    bool
}

// The scanner names punctuation by its ASCII code.
const (
	openParen    = pg.Token_ASCII_40
	closeParen   = pg.Token_ASCII_41
	comma        = pg.Token_ASCII_44
	dot          = pg.Token_ASCII_46
	semicolon    = pg.Token_ASCII_59
	openBracket  = pg.Token_ASCII_91
	closeBracket = pg.Token_ASCII_93
)

// Field numbers of ScanResult and ScanToken in pg_query.proto.
const (
	fieldTokens  = 2
	fieldStart   = 1
	fieldEnd     = 2
	fieldKind    = 4
	fieldKeyword = 5
)

var errScanResult = errors.New("the scanner's result is malformed")

// scan returns the tokens of text, less comments. It decodes the scanner's
// result itself because pg.Scan allocates an object for each token.
func scan(text string) ([]token, error) {
	wire, err := parser.ScanToProtobuf(text)
	if err != nil {
		return nil, err
	}
	tokens := make([]token, 0, len(wire)/10)
	for len(wire) > 0 {
		field, _, size := protowire.ConsumeField(wire)
		if size < 0 {
			return nil, errScanResult
		}
		if field == fieldTokens {
			body, _ := protowire.ConsumeBytes(wire[protowire.SizeTag(field):size])
			t, ok := decodeToken(body)
			if !ok || t.start > t.end || int(t.end) > len(text) {
				return nil, errScanResult
			}
			if t.kind != pg.Token_SQL_COMMENT && t.kind != pg.Token_C_COMMENT {
				tokens = append(tokens, t)
			}
		}
		wire = wire[size:]
	}
	return tokens, nil
}

func decodeToken(wire []byte) (t token, ok bool) {
	for len(wire) > 0 {
		field, _, tagSize := protowire.ConsumeTag(wire)
		if tagSize < 0 {
			return t, false
		}
		wide, size := protowire.ConsumeVarint(wire[tagSize:])
		if size < 0 || wide > MaxBytes {
			return t, false
		}
		switch value := int32(wide); field {
		case fieldStart:
			t.start = value
		case fieldEnd:
			t.end = value
		case fieldKind:
			t.kind = pg.Token(value)
		case fieldKeyword:
			t.keyword = value != 0
		}
		wire = wire[tagSize+size:]
	}
	return t, true
}

func (t token) isConstant() bool {
	switch t.kind {
	case pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST, pg.Token_USCONST,
		pg.Token_BCONST, pg.Token_XCONST, pg.Token_PARAM:
		return true
	default:
		return false
	}
}
