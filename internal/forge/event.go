package forge

// MaxDelivery is the size of the largest webhook body that is accepted, in bytes.
const MaxDelivery = 5 << 20

// An EventType is what a webhook reports.
type EventType string

// The types of event. EventOther is a valid delivery that needs no action, such as a ping or a tag.
const (
	EventOther       EventType = "Other"
	EventPullRequest EventType = "PullRequest"
	EventComment     EventType = "Comment"
	EventPush        EventType = "Push"
)

// An Event is a verified webhook delivery. It can be replayed, so treat it only as a hint to poll.
type Event struct {
	Type EventType

	// Repository is the repository that the webhook belongs to, which is never a fork.
	Repository Repository

	// Number is the pull request's number, for EventPullRequest and EventComment.
	Number int64

	// Branch is the branch that an EventPush moved, without refs/heads/.
	Branch string
}
