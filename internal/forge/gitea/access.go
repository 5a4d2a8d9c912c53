package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

// CanWrite needs several requests. Gitea reveals a user's permission only to the repository's
// administrators, and leaves out what a team grants for code alone.
func (c *client) CanWrite(ctx context.Context, u forge.User) (bool, error) {
	if u.ID <= 0 || u.Name == "" { // The author was deleted or imported.
		return false, nil
	}
	doing := "read the permissions of " + u.Name
	level, _, err := c.api(ctx).CollaboratorPermission(c.owner, c.name, u.Name)
	known := err == nil
	switch {
	case rest.Missing(err):
		return false, nil
	case !known && !errors.Is(err, forge.ErrForbidden):
		return false, rest.Explain(doing, err)
	case writes(rest.Value(level).Permission):
		return user(level.User).ID == u.ID, nil
	}

	// The assignees are the users with write access, and the members of most teams.
	assignees, _, err := c.api(ctx).GetAssignees(c.owner, c.name)
	if err != nil || !slices.ContainsFunc(assignees, func(a *sdk.User) bool { return user(a) == u }) {
		return false, rest.Explain(doing, err)
	}
	teams, _, err := rest.Take(maxOthers, func(int) ([]*sdk.Team, bool, error) {
		teams, _, err := c.api(ctx).GetRepoTeams(c.owner, c.name)
		return teams, false, err
	})
	if status, _ := rest.Answer(err); err != nil && status != http.StatusMethodNotAllowed { // A user's repository has no teams.
		return false, rest.Explain(doing, err)
	}
	if !slices.ContainsFunc(teams, func(t *sdk.Team) bool { return !canPush(t) }) {
		return true, nil
	}
	member, sure, err := c.inAnyTeam(ctx, slices.DeleteFunc(teams, func(t *sdk.Team) bool { return !canPush(t) }), u)
	if err != nil || member || known && sure {
		return member, rest.Explain(doing, err)
	}
	return false, fmt.Errorf("cannot %s: %w: make the token's account an administrator of the repository and a member of the teams that write to it, and give the token read:organization",
		doing, forge.ErrForbidden)
}

// inAnyTeam reports whether u is in one of the teams. sure is false if a team is hidden from this
// account. The owners' team is usually hidden, but does not count, because an owner's permission is
// revealed anyway.
func (c *client) inAnyTeam(ctx context.Context, teams []*sdk.Team, u forge.User) (member, sure bool, err error) {
	sure = true
	for _, team := range teams {
		_, _, err := c.api(ctx).GetTeamMember(team.ID, u.Name)
		switch {
		case err == nil:
			return true, true, nil
		case errors.Is(err, forge.ErrForbidden):
			sure = sure && writes(team.Permission)
		case !rest.Missing(err):
			return false, false, err
		}
	}
	return false, sure, nil
}

func canPush(t *sdk.Team) bool {
	return t.Permission == sdk.AccessModeOwner || t.Permission == sdk.AccessModeAdmin || writes(sdk.AccessMode(t.UnitsMap["repo.code"]))
}

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}
