# What made-up commits to the toy corpus say. A topic is how a user would speak of that file's job.
topics:
  shelf/config.py: [deployment options, environment overrides, tunable defaults]
  shelf/dates.py: [bank holidays, weekend closures, leap years]
  shelf/text.py: [diacritics, capital letters, stray whitespace]
  shelf/catalog/books.py: [spare volumes, withdrawn stock, second editions]
  shelf/catalog/isbn.py: [publisher codes, hyphenated identifiers, checksum digits]
  shelf/catalog/search.py: [result ordering, typeahead, keyword relevance]
  shelf/catalog/importer.py: [supplier spreadsheets, bulk uploads, vendor feeds]
  shelf/catalog/shelving.py: [aisle placement, spine stickers, floor plans]
  shelf/members/registry.py: [patron signup, lapsed readers, household profiles]
  shelf/members/cards.py: [plastic badges, replacement passes, printed stripes]
  shelf/members/login.py: [forgotten passcodes, lockouts, expired sessions]
  shelf/loans/desk.py: [checkout counter, drop box, extensions]
  shelf/loans/rules.py: [borrowing quotas, age restrictions, lending policy]
  shelf/loans/holds.py: [waiting lists, pickup windows, reservations]
  shelf/billing/fines.py: [late penalties, grace periods, amnesty weeks]
  shelf/billing/accounts.py: [outstanding debts, instalments, receipts]
  shelf/billing/money.py: [decimal rounding, currency signs, pennies]
  shelf/notices/channels.py: [bounced mail, carrier gateways, unsubscribes]
  shelf/notices/reminders.py: [courtesy nudges, final warnings, nightly mailshots]
  shelf/storage/journal.py: [crash recovery, torn writes, compaction]
  shelf/reports.py: [monthly statistics, trustee dashboards, bestseller charts]
  shelf/api/router.py: [trailing slashes, endpoint dispatch, wildcard patterns]
  shelf/api/handlers.py: [response payloads, form validation, pagination]
verbs: [Fix, Speed up, Simplify, Tidy, Rework, Harden, Correct, Refactor, Guard, Improve, Trace, Repair]
occasions:
  - after a restart
  - on slow connections
  - for the mobile branch
  - during the summer rush
  - when two clerks collide
  - under heavy load
  - before the annual audit
  - on older terminals
  - following last upgrade
  - in demo mode
  - across several towns
  - as volunteers requested
  - with unusual input
  - around midnight sharp
  - while offline briefly
  - given empty data
