# A made-up company's 64 tools, with 200 model-labelled requests.
# A tool's first parameter is its subject. In a request, {} stands for that subject; `answer` is part of `result`.
subjects:
  invoice: INV
  payment: PAY
  subscription: SUB
  event: EVT
  person: EMP
  room: ROOM
  ticket: TKT
  customer: CUS
  file: DOC
  folder: DIR
  service: SVC
  release: REL
  order: ORD
  product: SKU
  parcel: PCL
  repository: REPO
  change: PR
  trip: TRIP
parameters:
  amount: {type: number, description: An amount of money in the account's currency.}
  reason: {type: string, description: "Why, in one sentence."}
  date: {type: string, format: date, description: A day as YYYY-MM-DD.}
  minutes: {type: integer, minimum: 1, description: How long it lasts.}
  text: {type: string, description: What it should say.}
  query: {type: string, description: Words to look for.}
  limit: {type: integer, minimum: 1, maximum: 100, default: 20, description: The most entries to return.}
  email: {type: string, format: email, description: Whom it goes to.}
  level: {type: string, enum: [low, normal, high, urgent]}
  access: {type: string, enum: [view, comment, edit], default: view}
  environment: {type: string, enum: [staging, production], default: production}
  count: {type: integer, minimum: 0, description: How many.}
  city: {type: string, description: A city or an airport code.}
  plan: {type: string, enum: [starter, team, business]}
  address: {type: object, properties: {street: {type: string}, town: {type: string}, postcode: {type: string}}}
namespaces:
  billing:
    about: Invoices, card payments and subscriptions.
    tools:
      get_invoice:
        does: Get an invoice with its line items, due date and outstanding balance.
        takes: [invoice]
        result: {balance: 412.75, due: 2031-03-09, lines: 3}
        answer: "412.75"
        asked: ["What is the outstanding balance on {}?", "How much is still owed on {}?", "Pull up {} and tell me what is left to pay"]
      void_invoice:
        does: Cancel an unpaid invoice so that it can no longer be paid.
        takes: [invoice, reason]
        result: {voided: VD-83K1}
        answer: VD-83K1
        asked: ["Void {}", "We raised {} by mistake, so cancel it", "Make sure nobody can pay {} any more"]
      send_reminder:
        does: Email the payer a reminder about an overdue invoice.
        takes: [invoice, text]
        result: {reminder: RM-20Q7}
        answer: RM-20Q7
        asked: ["Send a reminder for {}", "Chase them about {}, it is weeks late", "Nudge the payer, since {} is overdue"]
      refund_payment:
        does: Return all or part of a settled payment to the card that it came from.
        takes: [payment, amount, reason]
        result: {refund: RF-55D2, arrives_in_days: 5}
        answer: RF-55D2
        asked: ["Refund {}", "Give them their money back for {}", "They were charged twice, so put {} back on their card", "Issue a partial refund of 20 on {}"]
      retry_payment:
        does: Try a declined card payment again.
        takes: [payment]
        result: {attempt: AT-71M9, state: settled}
        answer: AT-71M9
        asked: ["Retry {}", "The bank declined {}; have another go", "Run {} through once more now that the card is unblocked"]
      change_plan:
        does: Move a subscription to a higher or lower plan, and prorate the difference.
        takes: [subscription, plan]
        result: {prorated: 37.42}
        answer: "37.42"
        asked: ["Change {} to the business plan", "Upgrade {}", "They want something cheaper, so downgrade {} to starter"]
      cancel_subscription:
        does: Stop a subscription from renewing at the end of its period.
        takes: [subscription, reason]
        result: {cancellation: CX-19T4}
        answer: CX-19T4
        asked: ["Cancel {}", "Turn off automatic renewal for {}", "They are leaving us, so end {} when the month is out"]
      revenue_report:
        does: Total the revenue, refunds and tax of a month.
        takes: [null, date]
        result: {revenue: 88213, refunds: 940, tax: 7011}
        answer: "88213"
        asked: ["What was our revenue in March?", "How much did we earn last month?", "Give me the monthly totals for sales and tax"]
  calendar:
    about: Meetings, rooms and working hours.
    tools:
      create_event:
        does: Put a new meeting on the calendar and invite a person to it.
        takes: [person, date, minutes, text]
        result: {booked: BK-64H3}
        answer: BK-64H3
        asked: ["Create a meeting with {} on Friday", "Set up a half-hour call with {}", "Invite {} to a catch-up next week", "Schedule a one-to-one with {}"]
      move_event:
        does: Reschedule a meeting to another day or time, and tell those invited.
        takes: [event, date]
        result: {moved: MV-38B8}
        answer: MV-38B8
        asked: ["Reschedule {} to Monday", "Push {} back by a day", "Something came up, so can {} be at another time?"]
      cancel_event:
        does: Remove a meeting from everyone's calendar.
        takes: [event, reason]
        result: {removed: DL-92C5}
        answer: DL-92C5
        asked: ["Cancel {}", "Call off {}", "Take {} out of everyone's calendar"]
      list_attendees:
        does: List who has accepted, declined or not answered an invitation.
        takes: [event]
        result: {accepted: 143, declined: 6, silent: 21}
        answer: "143"
        asked: ["How many attendees accepted {}?", "How many people are coming to {}?", "Count the yeses to the invitation for {}"]
      find_free_slot:
        does: Find the next time at which a person is free.
        takes: [person, minutes]
        result: {starts: "14:35"}
        answer: "14:35"
        asked: ["When is {} next free?", "Find a gap in the diary of {}", "What is the earliest that {} is available?"]
      book_room:
        does: Reserve a meeting room for a time.
        takes: [room, date, minutes]
        result: {reservation: RS-47N6}
        answer: RS-47N6
        asked: ["Book {} for tomorrow", "Reserve {} for the workshop", "Hold {} for us for an hour"]
      room_equipment:
        does: Get a room's number of seats, screens and other equipment.
        takes: [room]
        result: {seats: 118, screens: 2}
        answer: "118"
        asked: ["How many seats does {} have?", "How many people fit into {}?", "What is the capacity of {}?"]
      set_out_of_office:
        does: Mark a person as away, and set an automatic reply.
        takes: [person, date, text]
        result: {notice: AW-26P1}
        answer: AW-26P1
        asked: ["Set an out-of-office for {}", "Show {} as away until the tenth", "Put up an auto-reply for {}"]
  support:
    about: The help desk, with customers' tickets and the knowledge base.
    tools:
      open_ticket:
        does: Open a new support ticket for a customer's problem.
        takes: [customer, text, level]
        result: {opened: CS-73F2}
        answer: CS-73F2
        asked: ["Open a ticket for {} about the broken login", "Log a complaint from {}", "Record that {} has a problem with exports"]
      reply_to_ticket:
        does: Write to the customer in a ticket's thread.
        takes: [ticket, text]
        result: {message: MS-58G4}
        answer: MS-58G4
        asked: ["Reply to {} and say that a fix is coming", "Answer the customer on {}", "Write back on {} with an apology"]
      close_ticket:
        does: Mark a ticket as solved.
        takes: [ticket, reason]
        result: {closed: SV-11J7}
        answer: SV-11J7
        asked: ["Close {}", "That is sorted now, so resolve {}", "Mark {} as solved"]
      escalate_ticket:
        does: Raise a ticket's priority and hand it to the second line.
        takes: [ticket, level]
        result: {queue: tier-two-north}
        answer: tier-two-north
        asked: ["Escalate {}", "Make {} urgent", "We cannot fix {} here, so pass it to the second line", "Bump the priority of {}"]
      merge_tickets:
        does: Fold a duplicate ticket into the customer's earlier one.
        takes: [ticket]
        result: {merged: MG-84L3}
        answer: MG-84L3
        asked: ["Merge {} with the earlier one", "It looks as if {} is a duplicate", "They wrote in twice, so combine {} with the first"]
      customer_history:
        does: List a customer's past tickets, newest first.
        takes: [customer, limit]
        result: {tickets: 127, newest: printer jam}
        answer: "127"
        asked: ["How many past tickets does {} have?", "How often has {} contacted us before?", "Show the support history of {}"]
      satisfaction_score:
        does: Get the mean rating that customers gave in surveys after their tickets.
        takes: [null, date]
        result: {mean: 4.63, surveys: 88}
        answer: "4.63"
        asked: ["What is our satisfaction score?", "How happy are people with the help desk?", "What rating do the surveys give us?"]
      search_articles:
        does: Search the knowledge base for help articles.
        takes: [null, query, limit]
        result: {best: KB-3390}
        answer: KB-3390
        asked: ["Search the knowledge base for password resets", "Is there a how-to on two-factor login?", "Find a help article about exporting"]
  files:
    about: Shared documents and folders.
    tools:
      search_files:
        does: Search the names and contents of all documents.
        takes: [null, query, limit]
        result: {best: harbour-lease-final}
        answer: harbour-lease-final
        asked: ["Search our files for the lease", "Where did I put the document about the harbour office?", "Find anything whose contents mention the landlord"]
      share_file:
        does: Give someone access to a file, and get a link to it.
        takes: [file, email, access]
        result: {link: s/Yq72xL}
        answer: Yq72xL
        asked: ["Share {} with the auditors", "Let the agency see {}", "Get me a link to {} that I can pass on"]
      revoke_access:
        does: Take away someone's permission to open a file.
        takes: [file, email]
        result: {revoked: RV-35W8}
        answer: RV-35W8
        asked: ["Revoke the contractor's access to {}", "Stop sharing {}", "The agency should no longer be able to open {}"]
      restore_version:
        does: Bring back an earlier version of a file.
        takes: [file, date]
        result: {version: v41b}
        answer: v41b
        asked: ["Restore yesterday's version of {}", "Undo the last edits to {}", "Somebody overwrote {}, and I need the old one back"]
      convert_to_pdf:
        does: Export a document as a PDF.
        takes: [file]
        result: {saved_as: export-6620.pdf}
        answer: export-6620
        asked: ["Convert {} to PDF", "I need a printable copy of {}", "Export {} so that it cannot be changed"]
      trash_file:
        does: Move a file to the bin, where it stays for thirty days.
        takes: [file]
        result: {bin_entry: BN-07Z5}
        answer: BN-07Z5
        asked: ["Move {} to the trash", "Delete {}", "Get rid of {}", "Throw {} in the bin"]
      list_folder:
        does: List the files inside a folder.
        takes: [folder, limit]
        result: {files: 236, first: agenda}
        answer: "236"
        asked: ["List {} and count the files", "How many documents are in {}?", "How many things does {} contain?"]
      storage_usage:
        does: Get the disk space that a folder takes up, and its quota.
        takes: [folder]
        result: {gigabytes: 71.9, quota: 100}
        answer: "71.9"
        asked: ["How much storage does {} use?", "How big is {}?", "How near is {} to its quota?"]
  operations:
    about: Deployments, logs and incidents of running services.
    tools:
      deploy_release:
        does: Roll a release out to staging or production.
        takes: [release, environment]
        result: {rollout: RO-68E2}
        answer: RO-68E2
        asked: ["Deploy {}", "Ship {} to production", "Put {} live", "Roll {} out to staging first"]
      roll_back:
        does: Return a service to the release that it ran before.
        takes: [service, environment]
        result: {now_running: build-5127}
        answer: build-5127
        asked: ["Roll back {}", "The new build broke {}, so revert it", "Put {} back on what it ran before"]
      restart_service:
        does: Restart a service's instances one after another.
        takes: [service, environment]
        result: {restart: RT-90A6}
        answer: RT-90A6
        asked: ["Restart {}", "Reboot {}", "Turn {} off and on again"]
      scale_service:
        does: Change the number of replicas that a service runs.
        takes: [service, count]
        result: {scaling: SC-43U9}
        answer: SC-43U9
        asked: ["Scale {} to twelve", "Add more replicas to {}", "Traffic is doubling, so give {} more instances"]
      read_logs:
        does: Read a service's recent log lines, with errors first.
        takes: [service, query, limit]
        result: {first: pool exhausted E5031}
        answer: E5031
        asked: ["Show the logs of {}", "What errors is {} printing?", "Find the latest stack trace from {}"]
      service_latency:
        does: Get a service's response times and requests per second.
        takes: [service, minutes]
        result: {p95_ms: 847, per_second: 60}
        answer: "847"
        asked: ["What is the p95 latency of {}?", "How slow is {} right now?", "Check the response time of {}"]
      page_on_call:
        does: Declare an incident and wake the engineer who is on call.
        takes: [service, level, text]
        result: {incident: IC-29Y3}
        answer: IC-29Y3
        asked: ["Page the on-call for {}", "We have an outage in {}; alert somebody now", "Declare an incident on {}"]
      rotate_secret:
        does: Replace a service's credentials with new ones.
        takes: [service]
        result: {fingerprint: 9fe2c07a}
        answer: 9fe2c07a
        asked: ["Rotate the secret of {}", "The password of {} has leaked", "Issue fresh credentials for {}"]
  shop:
    about: Orders, stock and deliveries.
    tools:
      order_status:
        does: Get an order's items and the stage that it has reached.
        takes: [order]
        result: {stage: awaiting-picker, items: 4}
        answer: awaiting-picker
        asked: ["What is the status of {}?", "How far along is {}?", "Has the warehouse started on {} yet?"]
      cancel_order:
        does: Cancel an order that has not been dispatched.
        takes: [order, reason]
        result: {cancelled: OC-51R8}
        answer: OC-51R8
        asked: ["Cancel {}", "The buyer changed their mind about {}", "Stop {} before it is dispatched"]
      change_address:
        does: Change where an order is to be delivered.
        takes: [order, address]
        result: {amendment: AD-16V4}
        answer: AD-16V4
        asked: ["Change the delivery address of {}", "They have moved house, so send {} to the new place", "The postcode on {} is wrong"]
      track_parcel:
        does: Get a parcel's last scan and expected arrival from the carrier.
        takes: [parcel]
        result: {last_scan: Eastmoor depot, days_to_go: 2}
        answer: Eastmoor
        asked: ["Track {}", "Where is {} now?", "Ask the courier where {} has got to", "Where was {} last scanned?"]
      return_label:
        does: Create a prepaid label for sending goods back.
        takes: [order, reason]
        result: {label: LB-77X0}
        answer: LB-77X0
        asked: ["Create a return label for {}", "The shoes in {} do not fit, and they want to send them back", "Arrange a return of {}"]
      check_stock:
        does: Get how many units of a product each warehouse holds.
        takes: [product]
        result: {units: 1906}
        answer: "1906"
        asked: ["Check the stock of {}", "How many of {} do we have left?", "What is our inventory of {}?"]
      reorder_product:
        does: Buy more units of a product from its supplier.
        takes: [product, count]
        result: {purchase: PO-62S7}
        answer: PO-62S7
        asked: ["Reorder {}", "We are running low on {}, so get another 500", "Ask the supplier to restock {}"]
      set_price:
        does: Set the price at which a product is sold.
        takes: [product, amount]
        result: {price_change: PC-33I5}
        answer: PC-33I5
        asked: ["Set the price of {} to 19", "Make {} ten percent cheaper", "From today {} should cost 25"]
  code:
    about: Source repositories, reviews and builds.
    tools:
      search_code:
        does: Search a repository's source for a text or a pattern.
        takes: [repository, query]
        result: {first: ledger/rounding.go}
        answer: rounding.go
        asked: ["Search the code of {} for roundHalf", "Grep {} for the rounding helper", "Which source file in {} mentions half cents?"]
      create_branch:
        does: Start a new branch from a repository's main branch.
        takes: [repository, text]
        result: {head: c41d9be}
        answer: c41d9be
        asked: ["Create a branch in {}", "Branch off main in {}", "Give me somewhere in {} to work without touching main"]
      list_commits:
        does: List a repository's latest commits with their authors.
        takes: [repository, limit]
        result: {newest: 7ab03f1}
        answer: 7ab03f1
        asked: ["List the latest commits of {}", "What was last pushed to {}?", "Show me the git log of {}"]
      request_review:
        does: Ask a reviewer to look at a pull request.
        takes: [change, email]
        result: {review: RW-24O6}
        answer: RW-24O6
        asked: ["Request a review of {}", "Get a second pair of eyes on {}", "Ask somebody to look over {}"]
      merge_pull_request:
        does: Merge an approved pull request into the main branch.
        takes: [change]
        result: {commit: e88f52d}
        answer: e88f52d
        asked: ["Merge {}", "It is approved, so land {}", "Get {} into main"]
      build_status:
        does: Get the result of the tests and checks that ran on a pull request.
        takes: [change]
        result: {failing: lint-strict}
        answer: lint-strict
        asked: ["Which check is failing in the build of {}?", "Why is CI red on {}?", "Did the tests pass for {}?", "What is the build status of {}?"]
      rerun_build:
        does: Run a pull request's failed checks again.
        takes: [change]
        result: {run: JB-95K2}
        answer: JB-95K2
        asked: ["Rerun the build of {}", "That test is flaky, so kick CI again on {}", "Run the failed checks of {} again"]
      scan_dependencies:
        does: Check a repository's libraries for known vulnerabilities.
        takes: [repository]
        result: {worst: ADV-7741, found: 3}
        answer: ADV-7741
        asked: ["Scan the dependencies of {}", "Does {} use any insecure packages?", "Audit {} for known vulnerabilities"]
  people:
    about: Staff records, leave, expenses and business travel.
    tools:
      leave_balance:
        does: Get how many days of paid leave a person has left this year.
        takes: [person]
        result: {days: 17.25}
        answer: "17.25"
        asked: ["What is the leave balance of {}?", "How much holiday can {} still take?", "How many vacation days are left for {}?"]
      request_leave:
        does: Ask a person's manager to approve time off.
        takes: [person, date, count]
        result: {request: LV-48T1}
        answer: LV-48T1
        asked: ["Request leave for {} in August", "Put in for a week off for {}", "Ask for approval so that {} can take Friday off"]
      find_manager:
        does: Get the team that a person is in, and whom they report to.
        takes: [person]
        result: {manager: head-of-logistics}
        answer: head-of-logistics
        asked: ["Who is the manager of {}?", "Whom does {} report to?", "Find the boss of {}"]
      get_payslip:
        does: Get a person's salary and deductions for a month.
        takes: [person, date]
        result: {net: 3174, deductions: 902}
        answer: "3174"
        asked: ["What is the net pay on the last payslip of {}?", "What did {} take home in May?", "Show the net salary of {}"]
      submit_expense:
        does: Claim back money that a person spent for work.
        takes: [person, amount, reason]
        result: {claim: EX-81D3}
        answer: EX-81D3
        asked: ["Submit an expense of 40 for {}", "Reimburse {} for the taxi", "Claim back what {} spent on the client lunch", "File this receipt for {}"]
      search_flights:
        does: Search for flights to a city on a day, cheapest first.
        takes: [null, city, date]
        result: {flight: ZQ418, fare: 129}
        answer: ZQ418
        asked: ["Search for flights to Lisbon", "What is the cheapest plane to Oslo on Monday?", "I need to fly to Kraków tomorrow"]
      book_hotel:
        does: Reserve a hotel for the nights of a business trip.
        takes: [trip, city]
        result: {confirmation: HT-39B7}
        answer: HT-39B7
        asked: ["Book a hotel for {}", "I need somewhere to sleep during {}", "Sort out accommodation for the two nights of {}"]
      trip_itinerary:
        does: Get a trip's flights and hotels in order, with their times.
        takes: [trip]
        result: {departs: "06:55", legs: 2}
        answer: "06:55"
        asked: ["When does the itinerary of {} start?", "What time do I set off on {}?", "Show the travel plan for {}"]
