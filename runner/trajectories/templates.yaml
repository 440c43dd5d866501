# What the generator's conversations are made of. No history policy may read this file.
tools: [list, grep, read, edit, test]

# A setting's name, another that people call it by, and the form of its values.
topics:
  - [API port, port the server listens on, "<4100-9899>"]
  - [database host, Postgres box, "db-<place>-<10-99>.internal"]
  - [release branch, branch we ship from, "release/<tree>-<10-99>"]
  - [request timeout, limit on waiting for upstream calls, "<11-95> seconds"]
  - [cache lifetime, TTL for cached entries, "<12-240> minutes"]
  - [backup bucket, S3 location for snapshots, "s3://<tree>-archive-<10-99>"]
  - [on-call channel, Slack room for alerts, "#ops-<tree>-<bird>"]
  - [retry limit, number of attempts after a failure, "<11-39> tries"]
  - [upload size cap, biggest file we accept, "<15-950> MB"]
  - [base image, Docker parent, "registry.internal/<tree>:<1-9>.<10-40>"]
  - [feature flag, rollout toggle, "ff_<bird>_<tree>"]
  - [job queue, broker topic for background work, "jobs.<bird>.<place>"]
  - [code freeze date, last day for merging, "<month> <10-28>"]
  - [coverage threshold, minimum share of tested lines, "<61-97>%"]
  - [hosting region, data centre, "<place>-zone-<10-99>"]
  - [support address, email that customers write to, "<bird>-<tree>@example.com"]
  - [rate limit, throttle per client, "<120-990> requests a minute"]
  - [log retention period, time we keep the logs, "<14-400> days"]
  - [worker count, size of the process pool, "<12-96> workers"]
  - [session cookie name, login cookie, "__<tree>_<bird>"]
  - [project codename, internal name for this effort, "<colour> <bird>"]
  - [signing key id, KMS alias for signatures, "key-<tree>-<1000-1999>"]
  - [nightly job time, hour when the cron fires, "0<1-5>:<10-59> UTC"]
  - [webhook URL, callback endpoint, "https://hooks.example.com/<bird>/<100-999>"]
  - [schema version, migration level, "v<2-9>.<10-60>.<0-9>"]
  - [monthly cloud budget, spending ceiling, "$<2-9>,<100-900>"]
  - [export folder, directory for generated reports, "/srv/<tree>/<bird>-out"]
  - [tracking ticket, Jira issue for this work, "OPS-<2000-3999>"]
  - [accent colour, brand shade for buttons, "<colour> <tree>"]
  - [batch size, number of rows in each import chunk, "<1100-4000> rows"]
places: [[staging, production], [EU, US], [mobile, web], [internal, public]]

words:
  tree: [alder, birch, cedar, cypress, hazel, juniper, larch, maple, poplar, rowan, spruce, willow]
  bird: [avocet, curlew, dunlin, egret, heron, kestrel, linnet, osprey, plover, raven, siskin, wagtail]
  place: [oslo, lyon, porto, osaka, perth, quito, dakar, tartu, cork, graz]
  colour: [amber, cobalt, crimson, indigo, ochre, olive, scarlet, teal, violet]
  month: [January, February, March, April, June, July, August, September, October, November]
  thing: [account, address, album, basket, booking, carrier, comment, contract, coupon, course, device, draft,
    driver, invoice, lesson, listing, meter, order, parcel, patient, payment, playlist, profile, receipt, refund,
    review, route, sensor, shift, shipment, supplier, survey, tenant, ticket, vehicle, voucher]
  verb: [archive, build, cancel, check, compare, fetch, format, load, merge, parse, render, resolve, save, sync]
  field: [status, owner, total, label, created_at, updated_at, currency, kind, priority, reference, notes, slug]
  layer: [api, models, services, tasks, views, storage]
  fault: [KeyError, ValueError, TimeoutError, AttributeError, TypeError, PermissionError]
  case: [an empty list, a missing field, a duplicate entry, non-ASCII input, a negative amount, two calls at once]

lines:
  request:
    - Can you look at why <verb>_<thing> fails on <case>?
    - Next, add a <field> column to the <thing> model and wire it through.
    - "The <thing> page is slow. Profile it, and see whether <verb>_<thing> is to blame."
    - Please write tests for <layer>/<thing>.py, especially <case>.
    - I'm getting a <fault> from the <thing> endpoint about one time in <5-50>.
    - Let's pull the <thing> logic out of <layer>/<thing>.py, it has grown too long.
    - Change <verb>_<thing> so that it handles <case> instead of raising.
    - ok now the <thing> export, it drops the <field> for some rows
    - Review what we have for <thing> handling and tell me what is missing.
    - Rename the <field> argument of <verb>_<thing>; nobody understands it.
  aside:
    - It worked last week, so I suspect the <thing> refactor.
    - Keep the diff small, since the reviewer is short of time.
    - I tried it by hand with <3-40> records and could not reproduce it.
    - No need to update the changelog for this one.
    - If that turns out to be hard, tell me before you go further.
    - Actually, start with the <thing> side, which is the simpler half.
    - The <thing> team depends on this too.
  chatter:
    - Someone asked about the <name> in standup, but I think they found it.
    - We should write the <name> down in the wiki at some point.
    - This has nothing to do with the <name>, by the way.
    - Don't hard-code the <name> anywhere, read it from the settings.
    - The old service had its own <name>, which always confused people.
    - I wonder whether the <name> deserves a test of its own.
  user_set:
    - For the record, the <name> is <new>.
    - We agreed on <new> as the <name>.
    - Use <new> for the <name>.
    - "One thing to remember: <name> = <new>."
    - Ops told me that our <name> has to be <new>.
    - I'd like the <name> to be <new>, unless you object.
    - "You'll need the <name> later. It's <new>."
    - "fyi <name>: <new>"
    - After a long meeting about the <name> we landed on <new>.
  user_change:
    - "Change of plan: the <name> is now <new>."
    - Make the <name> <new> instead.
    - Forget <old>, we're going with <new>.
    - I got the <name> wrong earlier, it should be <new>.
    - The <name> went from <old> to <new> this morning.
    - "About the <name>: management wants <new>."
    - Wherever I said <old>, read <new>.
    - Turns out <old> won't work for us. Take <new>.
    - From today our <name> will be <new>.
  user_withdraw:
    - Ignore what I said about the <name>; that is undecided again.
    - We no longer have a fixed <name>.
    - <old> is off the table, and nothing replaces it yet.
    - "I'm taking back the <name>: legal has not approved it."
    - The <name> is up in the air again, so don't rely on it.
  assistant_set:
    - I picked <new> as the <name>, since nothing specified one.
    - Note that the <name> comes out as <new> with this setup.
    - The deploy script gives <new> for the <name>, so I kept that.
    - I have set the <name> to <new>.
  assistant_change:
    - That clashed with an existing setting, so I moved the <name> to <new>.
    - I had to replace <old> with <new> to make this pass.
    - As a side effect, the <name> ends up at <new>.
    - "A correction: the <name> is <new>, not <old>."
  tool_set: ["<key> = <new>", "INFO loaded <name>: <new>", "# <name> (<new>)"]
  tool_change: ["<key> = <new>  # was <old>", "WARNING <name> overridden, using <new>"]
  echo: ["Noted: <new>.", "Understood, the <name> is <new>.", "I'll go with <new> there."]
  opening: [Let me take a look., I'll check that first., "One moment, I want to see the code.", Checking now.]
  report:
    - The trouble was in <verb>_<thing>, which assumed that <field> is always present.
    - I added a guard for <case>, and a test that fails without it.
    - <layer>/<thing>.py now calls <verb>_<thing> once for each batch rather than for each row.
    - All <20-300> tests in that folder pass, apart from <1-4> that were already marked as flaky.
    - The <thing> serializer still exposes <field>, which you may want to hide from anonymous callers.
    - A <fault> can still come from <verb>_<thing> if the <thing> is deleted half-way through.
    - I kept the old signature as a thin wrapper, so nothing that imports it needs to change.
    - The query had no index on <field>, which explains most of the <200-900> ms.
    - There is some duplication between the <thing> and <thing> code, which I left for another change.
    - One risk is <case>, where the behaviour differs slightly from what the docstring promises.
    - I removed <2-9> unused imports and a dead branch while I was there.
    - If you prefer, I can move this into <layer>/<thing>.py, next to the other helpers.
  question:
    - What is the <name>?
    - Remind me, what did we settle on for the <name>?
    - "I'm writing the handover notes. What should I put down as the <name>?"
    - Which <name> applies now?
    - Where do we stand on the <name>?
    - what was the <name> again

# Where a tool states a fact, it is among these.
settings:
  tool: read
  arguments: {path: "deploy/<place>.log"}
  count: <4-24>
  blocks:
    - "<thing>_<verb>_enabled = true"
    - "<thing>_page_limit = <10-99>"
    - "INFO registered <layer>/<thing>.py in <2-90> ms"
    - "WARNING <thing>.<field> has no index"

work:
  - tool: read
    arguments: {path: "<layer>/<thing>.py"}
    blocks: &code
      - "def <verb>_<thing>(db, <thing>_id, <field>=None):\n    row = db.get(<thing>_id)\n    if row is None:\n        raise <fault>(\"no such <thing>\")\n    return <verb>_<thing>(row, <field>)\n"
      - "def <verb>_<thing>_batch(rows, limit=<5-500>):\n    # Keeps the order, which callers rely on.\n    kept = [row for row in rows if row.<field>]\n    return sorted(kept, key=lambda row: row.<field>)[:limit]\n"
      - "def handle_<thing>(request):\n    try:\n        found = <verb>_<thing>(request.db, request.args[\"<field>\"])\n    except <fault> as error:\n        log.warning(\"could not <verb> the <thing>: %s\", error)\n        return reply(<400-503>)\n    return reply(200, found)\n"
      - "@retry(timeout=<2-9>)\ndef <verb>_remote_<thing>(client, host, port):\n    response = client.request(host, port, size=<10-99>)\n    cache.set(response.<field>, response)\n    return response\n"
  - tool: read
    arguments: {path: "<layer>/<thing>_<verb>.py"}
    blocks: *code
  - tool: grep
    arguments: {pattern: "<verb>_<thing>"}
    blocks:
      - "<layer>/<thing>.py:<10-400>:    result = <verb>_<thing>(db, <thing>.<field>)\n<layer>/<thing>.py:<10-400>:from <layer>.<thing> import <verb>_<thing>"
      - "tests/test_<thing>.py:<10-400>:    assert <verb>_<thing>(sample).<field> == expected\n<layer>/<thing>.py:<10-400>:        yield <verb>_<thing>(row)"
  - tool: test
    arguments: {}
    blocks:
      - "tests/test_<thing>.py::test_<verb>_<thing>_keeps_<field> PASSED\ntests/test_<thing>.py::test_<verb>_<thing>_without_<field> PASSED"
      - "tests/test_<thing>.py::test_<verb>_<thing>_twice PASSED\ntests/test_<thing>.py::test_<thing>_<field>_limit SKIPPED"
      - "tests/test_<thing>.py::test_<verb>_<thing> FAILED\n  File \"<layer>/<thing>.py\", line <10-400>, in <verb>_<thing>\n<fault>: '<field>'"
