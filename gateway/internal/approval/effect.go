package approval

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	noUndo      = "This can't be undone: Gatehouse keeps no way back from such a call."
	readUndo    = "It changes no data, but what it has sent can't be taken back."
	unknownUndo = "An earlier version of Gatehouse made this plan, so it is not known whether it can be undone."
)

// Caveats are what a person must be told of an effect before they approve it, also in a list.
type Caveats struct {
	Warning     string `json:"warning,omitempty"`
	Unchecked   bool   `json:"unchecked,omitempty"`
	AwaitsTrial bool   `json:"awaits_trial,omitempty"`
	OnlyReads   bool   `json:"only_reads,omitempty"`

	// Egress says that outsiders see the arguments.
	Egress bool `json:"egress,omitempty"`

	// Undoable is nil in a plan of an earlier format, whose Warning a list lacks too.
	Undoable *bool  `json:"undoable,omitempty"`
	UndoNote string `json:"undo_note,omitempty"`
}

// CanBeUndone is false if that is not known.
func (c Caveats) CanBeUndone() bool { return c.Undoable != nil && *c.Undoable }

// IsEgressRead reports whether the call is held only for what it would send out.
func (c Caveats) IsEgressRead() bool { return c.Egress && c.OnlyReads }

// SetEffect makes an effect the one that is shown and approved.
func (p *Plan) SetEffect(effect tool.Effect) {
	effect.Unchecked = effect.Unchecked || effect.AwaitsTrial
	if !effect.Undoable && effect.UndoNote == "" {
		effect.UndoNote = noUndo
		if p.Egress && effect.OnlyReads {
			effect.UndoNote = readUndo
		}
	}
	p.Effect, p.Summary, p.Call.Witness = &effect, effect.Summary, []byte(effect.Witness)
	p.Caveats = Caveats{
		Warning: effect.Warning, Unchecked: effect.Unchecked, AwaitsTrial: effect.AwaitsTrial, OnlyReads: effect.OnlyReads,
		Egress: p.Egress, Undoable: &effect.Undoable, UndoNote: effect.UndoNote,
	}
}

// content is what is sealed of a plan beyond its Brief, but for its parts.
type content struct {
	Call   Call        `json:"call"`
	Effect tool.Effect `json:"effect"`
	Basis  []byte      `json:"basis,omitempty"`

	Rows          int `json:"rows,omitempty"`
	EvidenceBytes int `json:"evidence_bytes,omitempty"`
}

func (p *Plan) setContent(c content) {
	if p.Undoable == nil {
		c.Effect.UndoNote = unknownUndo
		p.Warning, p.UndoNote = c.Effect.Warning, unknownUndo
	}
	c.Effect.Basis = c.Basis
	p.Call, p.Effect = c.Call, &c.Effect
	if p.partsID != "" {
		p.ListedRows, p.evidenceBytes = c.Rows, c.EvidenceBytes
	}
}

// A sealedPlan is ready for the transaction that stores it, which must flush the parts.
type sealedPlan struct {
	brief, content []byte
	parts          *partWriter
}

// sealPlan takes a plan after SetEffect. Unless it fails, its parts must be stored or discarded.
func (s *PlanStore) sealPlan(ctx context.Context, p *Plan) (sealed sealedPlan, err error) {
	sealed.parts = &partWriter{store: s.Store}
	defer func() {
		if err != nil {
			sealed.parts.discard(ctx, err)
		}
	}()
	c := content{Call: p.Call, Effect: *p.Effect, Basis: p.Effect.Basis, EvidenceBytes: len(p.Effect.Evidence)}
	if c.Rows, err = sealed.parts.addRows(ctx, p.Effect); err != nil {
		return sealed, err
	}
	if err = sealed.parts.addEvidence(ctx, p.Effect.Evidence); err != nil {
		return sealed, err
	}
	if sealed.brief, err = s.seal(p.ID, "brief", p.Brief); err != nil {
		return sealed, err
	}
	sealed.content, err = s.seal(p.ID, "content", c)
	return sealed, err
}
