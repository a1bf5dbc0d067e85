//go:build unix

package main

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	giteaRounds = flag.Int("gitea.rounds", 1, "how many repositories each of Gitea's clients works through")
	giteaScale  = flag.String("gitea.time-scale", "0.01", "the engine's --time-scale under Gitea")
	giteaMySQL  = flag.String("gitea.mysql", "", "the address of a MySQL, whose root has no password, to run Gitea on instead")
)

// Gitea's connections alternate between two servers, so its transactions meet across processes.
func TestClientGitea(t *testing.T) {
	needs(t, "gitea")
	if *giteaMySQL != "" {
		startGitea(t, *giteaMySQL, "").work()
		return
	}
	engine := launch(t, self(t, "local", "--like", "aws", "--time-scale", *giteaScale))
	dsn := "monosql:///gitea?defaults=mysql&endpoint=http://127.0.0.1:" + engine.port
	startGitea(t, balance(t, launchServer(t, dsn), launchServer(t, dsn)), rootPassword).work()
	fleet{dsn: dsn}.check(t)
}

// balance returns an address that hands each connection to the next of the servers.
func balance(t *testing.T, servers ...process) string {
	listener := listen(t)
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", "127.0.0.1:"+servers[turn%len(servers)].port)
			if err != nil {
				_ = client.Close()
				continue
			}
			go relay(server, client)
			go relay(client, server)
		}
	}()
	return listener.Addr().String()
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// giteaSettings keeps Gitea on loopback. Every setting of its database but the address is Gitea's default.
const giteaSettings = `RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[database]
DB_TYPE = mysql
HOST = %s
NAME = gitea
USER = root
PASSWD = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
DISABLE_SSH = true
OFFLINE_MODE = true
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
logger.router.MODE =
`

const giteaPassword = "correct-horse"

type gitea struct {
	*testing.T
	url string
}

// startGitea installs Gitea with an administrator named admin, and returns once it answers.
func startGitea(t *testing.T, database, password string) gitea {
	t.Helper()
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	home, free := t.TempDir(), listen(t)
	port := free.Addr().(*net.TCPAddr).Port
	_ = free.Close()
	settings := writeFile(t, fmt.Appendf(nil, giteaSettings, me.Username, database, password, port))
	command := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), "gitea", append([]string{"--work-path", home, "--config", settings}, args...)...)
		command.Env = append(os.Environ(), "HOME="+home)
		return command
	}
	start := time.Now()
	expectOutput(t, command("migrate"))
	t.Logf("installed in %v", time.Since(start).Round(time.Second))
	expectOutput(t, command("admin", "user", "create", "--admin", "--username", "admin", "--password", giteaPassword, "--email", "admin@example.com"), "created")
	if t.Failed() {
		t.FailNow()
	}

	log, err := os.Create(filepath.Join(home, "web.log"))
	if err != nil {
		t.Fatal(err)
	}
	web := command("web")
	web.Stdout, web.Stderr = log, log
	if err := web.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// The end of the test's context has killed it.
		_, _ = web.Wait(), log.Close()
		// Its background jobs report their failures only here.
		logged, err := os.ReadFile(log.Name())
		if err != nil || t.Failed() || strings.Contains(string(logged), "Error 1") {
			t.Errorf("Gitea logged (%v):\n%.20000s", err, logged)
		}
	})
	g := gitea{t, fmt.Sprintf("http://127.0.0.1:%d", port)}
	g.await("Gitea to start", func() bool {
		status, _ := g.send("admin", "GET /api/healthz", "")
		return status == http.StatusOK
	})
	return g
}

func (g gitea) await(what string, done func() bool) {
	g.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.Errorf("waited in vain for %s", what)
			return
		}
	}
}

// send makes a request such as "GET /path". A failure to connect is status 0.
func (g gitea) send(as, call, body string) (status int, reply string) {
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(g.Context(), method, g.url+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.SetBasicAuth(as, giteaPassword)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

// expect makes a request, which must succeed with each of the parts in its reply.
func (g gitea) expect(as, call, body string, parts ...string) string {
	g.Helper()
	status, reply := g.send(as, call, body)
	if status/100 != 2 || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(reply, part) }) {
		g.Errorf("%s: want success with %q, got %d %.500s", call, parts, status, reply)
	}
	return reply
}

// create makes an issue or a pull request, and returns its number.
func (g gitea) create(as, call, body string) int {
	g.Helper()
	var created struct{ Number int }
	if err := json.Unmarshal([]byte(g.expect(as, call, body)), &created); err != nil {
		g.Errorf("%s: %v", call, err)
	}
	return created.Number
}

// work has four clients file issues in one repository at once, and then each take repositories of its own through their life.
func (g gitea) work() {
	const issuesEach = 4
	clients := []string{"user1", "user2", "user3", "user4"}
	g.expect("admin", "POST /api/v1/user/repos", `{"name": "common", "auto_init": true}`)
	var (
		running sync.WaitGroup
		numbers = make([][]int, len(clients))
	)
	for _, name := range clients {
		g.expect("admin", "POST /api/v1/admin/users", fmt.Sprintf(`{"username": %q, "email": "%[1]s@example.com", "password": %q, "must_change_password": false}`, name, giteaPassword))
	}
	start := time.Now()
	for i, name := range clients {
		running.Go(func() {
			g.expect(name, "PUT /api/v1/user/starred/admin/common", "")
			for range issuesEach * *giteaRounds {
				number := g.create(name, "POST /api/v1/repos/admin/common/issues", `{"title": "Crème brûlée 🐝", "body": "@admin, see #1"}`)
				numbers[i] = append(numbers[i], number)
				g.expect(name, fmt.Sprintf("POST /api/v1/repos/admin/common/issues/%d/comments", number), `{"body": "More"}`)
			}
			g.expect(name, "POST /api/v1/orgs", fmt.Sprintf(`{"username": "%s-team"}`, name))
			for round := range *giteaRounds {
				g.useRepository(name, fmt.Sprint("project", round))
			}
		})
	}
	running.Wait()
	g.Logf("the clients took %v", time.Since(start).Round(time.Second))

	all := slices.Sorted(slices.Values(slices.Concat(numbers...)))
	for i, number := range all {
		if number != i+1 {
			g.Errorf("the issues have the numbers %v", all)
			break
		}
	}
	g.expect("admin", "GET /api/v1/repos/admin/common", "", fmt.Sprintf(`"open_issues_count":%d,`, len(all)), fmt.Sprintf(`"stars_count":%d,`, len(clients)))
	g.expect("admin", "GET /api/v1/repos/admin/common/issues?limit=1", "", fmt.Sprintf(`"number":%d,`, len(all)))
	for _, page := range []string{"/explore/repos?q=COMMON", "/admin?tab=activity", "/admin/common", "/admin/common/issues", "/admin/common/issues/1", "/admin/common/activity"} {
		g.expect("admin", "GET "+page, "", "common")
	}
	g.expect("admin", "DELETE /api/v1/repos/admin/common", "")
	for _, name := range clients {
		g.expect(name, "DELETE /api/v1/orgs/"+name+"-team", "")
		g.expect("admin", "DELETE /api/v1/admin/users/"+name+"?purge=true", "")
	}
	g.expect("admin", "GET /api/v1/repos/search", "", `"data":[]`)
}

// useRepository makes a repository, merges a pull request that closes an issue, transfers the repository and deletes it.
func (g gitea) useRepository(owner, name string) {
	repo, moved := "/api/v1/repos/"+owner+"/"+name, "/api/v1/repos/"+owner+"-team/"+name
	g.expect(owner, "POST /api/v1/user/repos", fmt.Sprintf(`{"name": %q, "auto_init": true, "issue_labels": "Default"}`, name))
	g.expect(owner, "POST "+repo+"/milestones", `{"title": "First"}`)
	issue := g.create(owner, "POST "+repo+"/issues", fmt.Sprintf(`{"title": "No notes", "assignees": [%q]}`, owner))
	g.expect(owner, fmt.Sprintf("POST %s/issues/%d/labels", repo, issue), `{"labels": ["bug"]}`, `"name":"bug"`)
	g.expect(owner, "POST "+repo+"/contents/notes.txt", fmt.Sprintf(`{"new_branch": "notes", "content": %q}`, base64.StdEncoding.EncodeToString([]byte("notes"))))
	pull := fmt.Sprint(repo, "/pulls/", g.create(owner, "POST "+repo+"/pulls", fmt.Sprintf(`{"title": "Notes", "body": "Closes #%d", "head": "notes", "base": "main"}`, issue)))
	g.expect(owner, "POST "+pull+"/reviews", `{"event": "COMMENT", "body": "Fine"}`)
	// Gitea refuses with 405 until its background check of the pull request has ended.
	g.await("the merge of "+pull, func() bool {
		status, _ := g.send(owner, "POST "+pull+"/merge", `{"Do": "merge"}`)
		return status != http.StatusMethodNotAllowed
	})
	g.expect(owner, "GET "+pull, "", `"merged":true`)
	g.expect(owner, fmt.Sprintf("GET %s/issues/%d", repo, issue), "", `"state":"closed"`)
	g.expect(owner, "POST "+repo+"/transfer", fmt.Sprintf(`{"new_owner": "%s-team"}`, owner))
	g.expect(owner, "GET "+moved+"/contents/notes.txt", "", `"size":5`)
	g.expect(owner, "DELETE "+moved, "")
	if status, reply := g.send(owner, "GET "+moved, ""); status != http.StatusNotFound {
		g.Errorf("the deleted %s gave %d %s", moved, status, reply)
	}
}
