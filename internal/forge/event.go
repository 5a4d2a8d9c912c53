package forge

// MaxDelivery is the size of the largest webhook body. Read one byte more, so
// that a larger one is refused for its size.
const MaxDelivery = 5 << 20

// An EventType is what a webhook reports.
type EventType string

// The types. Other is a genuine delivery that calls for nothing, such as a ping or a tag.
const (
	EventOther       EventType = "Other"
	EventPullRequest EventType = "PullRequest"
	EventComment     EventType = "Comment"
	EventPush        EventType = "Push"
)

// An Event is a verified delivery. It can be replayed, so take it only as a
// reason to ask the forge.
type Event struct {
	Type EventType

	// Repository is the one that the hook belongs to, never a fork.
	Repository Repository

	// Number is the pull request's, for EventPullRequest and EventComment.
	Number int64

	// Branch is what an EventPush moved, without refs/heads/.
	Branch string
}
