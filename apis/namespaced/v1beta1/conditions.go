package v1beta1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Conditions repeat an outcome in Crossplane's terms. Without them, Argo CD shows an object of
// these API groups as progressing for ever. A status holds them by pointer, so that the status can
// still be compared with ==.
type Conditions []xpv2.Condition //nolint:recvcheck // The generated methods take it by value.

// Working returns the conditions that replace c while the work is in progress.
func (c *Conditions) Working(reason string) *Conditions {
	return c.replace(corev1.ConditionFalse, reason, "", xpv2.TypeReady)
}

// Done returns the conditions that replace c once nothing needs attention.
func (c *Conditions) Done(reason string) *Conditions {
	return c.replace(corev1.ConditionTrue, reason, "", xpv2.TypeReady)
}

// Failed returns the conditions that replace c after a failure.
func (c *Conditions) Failed(reason, message string) *Conditions {
	return c.replace(corev1.ConditionFalse, reason, message, xpv2.TypeReady, xpv2.TypeSynced)
}

func (c *Conditions) replace(status corev1.ConditionStatus, reason, message string, types ...xpv2.ConditionType) *Conditions {
	since := metav1.Now()
	if c != nil && len(*c) == len(types) && (*c)[0].Status == status {
		since = (*c)[0].LastTransitionTime
	}
	next := make(Conditions, len(types))
	for i, t := range types {
		next[i] = xpv2.Condition{Type: t, Status: status, Reason: xpv2.ConditionReason(reason), Message: message, LastTransitionTime: since}
	}
	return &next
}
