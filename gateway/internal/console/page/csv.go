package page

import "github.com/gatehouse/gatehouse/gateway/tool/csvfile"

// CSVCell makes a cell harmless in a spreadsheet, in a way that an import undoes.
func CSVCell(text string) string { return csvfile.Guard(text) }
