package v2

import (
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	webappv1 "towtank.test/guestbook/api/v1"
)

// ConvertTo converts this Guestbook (v2) to the Hub version (v1).
func (src *Guestbook) ConvertTo(dstRaw conversion.Hub) error {
	dst := dstRaw.(*webappv1.Guestbook)
	dst.ObjectMeta = src.ObjectMeta
	dst.Spec.Greeting = src.Spec.Message
	dst.Status.Conditions = src.Status.Conditions
	return nil
}

// ConvertFrom converts the Hub version (v1) to this Guestbook (v2).
func (dst *Guestbook) ConvertFrom(srcRaw conversion.Hub) error {
	src := srcRaw.(*webappv1.Guestbook)
	dst.ObjectMeta = src.ObjectMeta
	dst.Spec.Message = src.Spec.Greeting
	dst.Status.Conditions = src.Status.Conditions
	return nil
}
