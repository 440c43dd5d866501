# The toy corpus, written for ctxbench: each key is a path and each value a file.
shelf/__init__.py: |
  """Shelf: the software of a small lending library."""

  from shelf.app import create_library

  __all__ = ["create_library"]
shelf/app.py: |
  """Wires the library's parts together."""

  from shelf.catalog.books import Catalog
  from shelf.config import load_settings
  from shelf.loans.desk import LendingDesk
  from shelf.loans.holds import HoldQueue
  from shelf.members.registry import MemberRegistry
  from shelf.storage.memory import MemoryStore


  class Library:
      """One branch, with its stock, its members and its desk."""

      def __init__(self, settings, catalog, members, desk):
          self.settings = settings
          self.catalog = catalog
          self.members = members
          self.desk = desk

      def opening_summary(self):
          titles = len(self.catalog.all_books())
          return f"{self.settings.branch_name}: {titles} titles on the shelves"


  def create_library(environment=None):
      """Build a branch that keeps everything in memory."""
      settings = load_settings(environment or {})
      catalog = Catalog(MemoryStore())
      members = MemberRegistry(MemoryStore())
      desk = LendingDesk(catalog, members, HoldQueue(), settings)
      return Library(settings, catalog, members, desk)
shelf/config.py: |
  """Settings, read from environment variables."""

  from dataclasses import dataclass

  from shelf.errors import ConfigurationError


  @dataclass(frozen=True)
  class BranchSettings:
      branch_name: str = "Central"
      loan_days: int = 21
      max_loans: int = 8
      max_renewals: int = 2


  def read_positive_integer(environment, name, default):
      raw = environment.get(name, str(default))
      if not raw.isdigit() or int(raw) == 0:
          raise ConfigurationError(f"{name} must be a positive number")
      return int(raw)


  def load_settings(environment):
      """Settings from a mapping such as os.environ."""
      return BranchSettings(
          branch_name=environment.get("SHELF_BRANCH", "Central"),
          loan_days=read_positive_integer(environment, "SHELF_LOAN_DAYS", 21),
          max_loans=read_positive_integer(environment, "SHELF_MAX_LOANS", 8),
      )
shelf/errors.py: |
  """What can go wrong at the desk."""


  class ShelfError(Exception):
      """The base of every error that a librarian may be shown."""

      status_code = 400


  class ConfigurationError(ShelfError):
      """A setting has a value that cannot be used."""


  class RecordNotFound(ShelfError):
      """No book, member or loan has this key."""

      status_code = 404


  class LoanRefused(ShelfError):
      """The member may not borrow or renew this copy now."""

      status_code = 409


  class PaymentDeclined(ShelfError):
      """The card terminal turned the payment down."""

      status_code = 402
shelf/dates.py: |
  """Opening days. Nothing falls due while the branch is closed."""

  from datetime import date, timedelta

  FIXED_HOLIDAYS = {(1, 1), (5, 1), (12, 25), (12, 26)}


  def is_public_holiday(day):
      return (day.month, day.day) in FIXED_HOLIDAYS


  def is_opening_day(day):
      return day.weekday() != 6 and not is_public_holiday(day)


  def next_opening_day(day):
      while not is_opening_day(day):
          day += timedelta(days=1)
      return day


  def count_opening_days(first, last):
      """Opening days after first, up to and including last."""
      span = range(1, (last - first).days + 1)
      return sum(is_opening_day(first + timedelta(days=n)) for n in span)


  def parse_iso_date(text):
      year, month, day = (int(part) for part in text.split("-"))
      return date(year, month, day)
shelf/text.py: |
  """Titles and names, made fit for sorting and searching."""

  import re
  import unicodedata

  ARTICLES = ("the ", "a ", "an ")


  def strip_accents(text):
      decomposed = unicodedata.normalize("NFKD", text)
      return "".join(c for c in decomposed if not unicodedata.combining(c))


  def sortable_title(title):
      """The title without its leading article, as it is shelved."""
      lowered = strip_accents(title).lower()
      for article in ARTICLES:
          if lowered.startswith(article):
              return lowered[len(article):]
      return lowered


  def split_keywords(text):
      return re.findall(r"[a-z0-9]+", strip_accents(text).lower())


  def shorten_for_label(text, width=24):
      return text if len(text) <= width else text[: width - 3] + "..."
shelf/catalog/books.py: |
  """Titles and their physical copies."""

  from dataclasses import dataclass, field

  from shelf.catalog.isbn import normalise_isbn
  from shelf.text import sortable_title


  @dataclass
  class BookCopy:
      barcode: str
      condition: str = "good"
      on_loan: bool = False


  @dataclass
  class Book:
      isbn: str
      title: str
      author: str
      copies: list = field(default_factory=list)

      def available_copies(self):
          return [copy for copy in self.copies if not copy.on_loan]


  class Catalog:
      """Every title that the branch owns."""

      def __init__(self, store):
          self.store = store

      def add_book(self, isbn, title, author):
          book = Book(normalise_isbn(isbn), title, author)
          self.store.save(book.isbn, book)
          return book

      def find_by_isbn(self, isbn):
          return self.store.require(normalise_isbn(isbn))

      def all_books(self):
          return sorted(self.store.values(), key=lambda b: sortable_title(b.title))

      def withdraw_damaged(self, isbn):
          book = self.find_by_isbn(isbn)
          book.copies = [c for c in book.copies if c.condition != "damaged"]
shelf/catalog/isbn.py: |
  """International Standard Book Numbers."""

  from shelf.errors import ShelfError


  class InvalidIsbn(ShelfError):
      """The digits do not add up to their check digit."""


  def isbn13_check_digit(first_twelve):
      weighted = sum(int(d) * (3 if n % 2 else 1) for n, d in enumerate(first_twelve))
      return str(-weighted % 10)


  def upgrade_isbn10(digits):
      stem = "978" + digits[:9]
      return stem + isbn13_check_digit(stem)


  def normalise_isbn(text):
      """Thirteen digits, without hyphens or spaces."""
      digits = text.replace("-", "").replace(" ", "")
      if len(digits) == 10:
          return upgrade_isbn10(digits)
      if len(digits) != 13 or digits[-1] != isbn13_check_digit(digits[:12]):
          raise InvalidIsbn(text)
      return digits
shelf/catalog/search.py: |
  """Keyword search over titles and authors."""

  from collections import Counter, defaultdict

  from shelf.text import split_keywords


  class KeywordIndex:
      """Maps each word to the books that carry it."""

      def __init__(self):
          self.postings = defaultdict(set)

      def index_book(self, book):
          for word in split_keywords(f"{book.title} {book.author}"):
              self.postings[word].add(book.isbn)

      def forget_book(self, isbn):
          for holders in self.postings.values():
              holders.discard(isbn)

      def best_matches(self, question, limit=10):
          votes = Counter()
          for word in split_keywords(question):
              votes.update(sorted(self.postings.get(word, ())))
          return [isbn for isbn, _ in votes.most_common(limit)]

      def complete_prefix(self, prefix):
          return sorted(w for w in self.postings if w.startswith(prefix.lower()))
shelf/catalog/importer.py: |
  """Loads a supplier's delivery note into the catalog."""

  import csv

  from shelf.catalog.books import BookCopy
  from shelf.catalog.isbn import InvalidIsbn


  class ImportOutcome:
      """How many rows went in, and which did not."""

      def __init__(self):
          self.added = 0
          self.rejected_rows = []


  def mint_barcode(isbn, copy_number):
      return f"{isbn[-6:]}-{copy_number:03d}"


  def import_delivery(catalog, lines):
      outcome = ImportOutcome()
      for number, row in enumerate(csv.DictReader(lines), 2):
          try:
              book = catalog.add_book(row["isbn"], row["title"], row["author"])
          except InvalidIsbn:
              outcome.rejected_rows.append(number)
              continue
          for copy_number in range(int(row["copies"])):
              book.copies.append(BookCopy(mint_barcode(book.isbn, copy_number)))
          outcome.added += 1
      return outcome
shelf/catalog/shelving.py: |
  """Where a book stands."""

  from shelf.text import shorten_for_label, strip_accents

  FLOORS = {"0": 1, "1": 1, "2": 1, "3": 2, "4": 2, "5": 2}


  def author_mark(author):
      surname = strip_accents(author).split()[-1]
      return surname[:3].upper()


  def call_number(subject_class, author):
      return f"{subject_class:07.3f} {author_mark(author)}"


  def floor_for_subject(subject_class):
      return FLOORS.get(f"{int(subject_class):03d}"[0], 3)


  def print_spine_label(book, subject_class):
      heading = call_number(subject_class, book.author)
      return f"{heading}\n{shorten_for_label(book.title)}"
shelf/members/registry.py: |
  """The people who may borrow."""

  from dataclasses import dataclass

  from shelf.members.cards import issue_card_number


  @dataclass
  class Member:
      card: str
      full_name: str
      email: str
      birth_year: int
      suspended: bool = False

      def is_junior(self, this_year):
          return this_year - self.birth_year < 16


  class MemberRegistry:
      """Members, by card number."""

      def __init__(self, store):
          self.store = store

      def enrol_member(self, full_name, email, birth_year):
          card = issue_card_number(len(self.store.values()) + 1)
          self.store.save(card, Member(card, full_name, email, birth_year))
          return card

      def find_by_card(self, card):
          return self.store.require(card)

      def suspend_member(self, card):
          self.find_by_card(card).suspended = True

      def erase_personal_data(self, card):
          member = self.find_by_card(card)
          member.full_name, member.email = "(erased)", ""
shelf/members/cards.py: |
  """Library card numbers, which end in a Luhn digit."""


  def luhn_checksum(digits):
      total = 0
      for position, digit in enumerate(reversed(digits)):
          doubled = int(digit) * (2 if position % 2 else 1)
          total += doubled - 9 if doubled > 9 else doubled
      return total % 10


  def issue_card_number(serial):
      stem = f"29{serial:07d}"
      return stem + str(-luhn_checksum(stem + "0") % 10)


  def is_valid_card(number):
      return number.isdigit() and luhn_checksum(number) == 0


  def mask_card_number(number):
      return "*" * (len(number) - 4) + number[-4:]
shelf/members/login.py: |
  """Signing in with a card number and a PIN."""

  import hashlib
  import hmac


  def hash_pin(pin, salt):
      return hashlib.pbkdf2_hmac("sha256", pin.encode(), salt, 200_000)


  def verify_pin(pin, salt, expected):
      return hmac.compare_digest(hash_pin(pin, salt), expected)


  class LoginThrottle:
      """Locks a card after too many wrong PINs."""

      def __init__(self, attempts=5):
          self.attempts = attempts
          self.failures = {}

      def record_failure(self, card):
          self.failures[card] = self.failures.get(card, 0) + 1

      def is_locked_out(self, card):
          return self.failures.get(card, 0) >= self.attempts
shelf/loans/desk.py: |
  """Lending, renewing and taking back."""

  from dataclasses import dataclass
  from datetime import date

  from shelf.errors import LoanRefused
  from shelf.loans.rules import check_may_borrow, compute_due_date


  @dataclass
  class Loan:
      card: str
      isbn: str
      copy: object
      due: date
      renewals: int = 0

      def is_overdue(self, today):
          return today > self.due


  class LendingDesk:
      """Keeps track of who has which copy."""

      def __init__(self, catalog, members, holds, settings):
          self.catalog = catalog
          self.members = members
          self.holds = holds
          self.settings = settings
          self.open_loans = []

      def loans_for_member(self, card):
          return [loan for loan in self.open_loans if loan.card == card]

      def check_out(self, card, isbn, today):
          member = self.members.find_by_card(card)
          check_may_borrow(member, self.loans_for_member(card), self.settings)
          book = self.catalog.find_by_isbn(isbn)
          if not book.available_copies():
              raise LoanRefused("every copy is out")
          copy = book.available_copies()[0]
          copy.on_loan = True
          loan = Loan(card, book.isbn, copy, compute_due_date(today, self.settings))
          self.open_loans.append(loan)
          return loan

      def renew_loan(self, loan, today):
          if self.holds.has_waiting_readers(loan.isbn):
              raise LoanRefused("another reader is waiting")
          if loan.renewals >= self.settings.max_renewals:
              raise LoanRefused("no renewals left")
          loan.renewals += 1
          loan.due = compute_due_date(today, self.settings)

      def check_in(self, loan):
          loan.copy.on_loan = False
          self.open_loans.remove(loan)
          return self.holds.pop_next_reader(loan.isbn)
shelf/loans/rules.py: |
  """Who may borrow, and for how long."""

  from datetime import timedelta

  from shelf.dates import next_opening_day
  from shelf.errors import LoanRefused


  def compute_due_date(today, settings):
      return next_opening_day(today + timedelta(days=settings.loan_days))


  def remaining_allowance(loans, settings):
      return max(0, settings.max_loans - len(loans))


  def check_may_borrow(member, loans, settings):
      if member.suspended:
          raise LoanRefused("the card is suspended")
      if remaining_allowance(loans, settings) == 0:
          raise LoanRefused("too many books are out on this card")
shelf/loans/holds.py: |
  """Reservations: first come, first served."""

  from collections import defaultdict, deque


  class HoldQueue:
      """The readers who wait for each title."""

      def __init__(self):
          self.waiting = defaultdict(deque)

      def place_hold(self, isbn, card):
          if card not in self.waiting[isbn]:
              self.waiting[isbn].append(card)
          return self.position_in_queue(isbn, card)

      def cancel_hold(self, isbn, card):
          self.waiting[isbn].remove(card)

      def position_in_queue(self, isbn, card):
          return self.waiting[isbn].index(card) + 1

      def has_waiting_readers(self, isbn):
          return bool(self.waiting[isbn])

      def pop_next_reader(self, isbn):
          return self.waiting[isbn].popleft() if self.waiting[isbn] else None
shelf/billing/fines.py: |
  """What a late return costs, in cents."""

  from shelf.dates import count_opening_days


  class FinePolicy:
      """A daily rate, up to a cap."""

      daily_cents = 20
      cap_cents = 800

      def chargeable_days(self, loan, today):
          return count_opening_days(loan.due, today)

      def fine_for(self, loan, today):
          return min(self.cap_cents, self.daily_cents * self.chargeable_days(loan, today))


  class JuniorFinePolicy(FinePolicy):
      """Children get a week's grace and half the rate."""

      daily_cents = 10

      def chargeable_days(self, loan, today):
          return max(0, super().chargeable_days(loan, today) - 7)


  def choose_fine_policy(member, today):
      return JuniorFinePolicy() if member.is_junior(today.year) else FinePolicy()
shelf/billing/accounts.py: |
  """What each member owes."""

  from shelf.billing.money import format_cents
  from shelf.errors import PaymentDeclined


  class MemberAccount:
      """Charges are positive entries and payments negative ones."""

      def __init__(self):
          self.entries = []

      def add_charge(self, cents, reason):
          self.entries.append((cents, reason))

      def outstanding_balance(self):
          return sum(cents for cents, _ in self.entries)

      def take_payment(self, cents, terminal):
          if not terminal.authorise(cents):
              raise PaymentDeclined(format_cents(cents))
          self.entries.append((-cents, "payment"))

      def waive_all_fines(self):
          self.entries.append((-self.outstanding_balance(), "waived"))
shelf/billing/money.py: |
  """Amounts are whole cents, never floats."""


  def format_cents(cents):
      sign = "-" if cents < 0 else ""
      return f"{sign}{abs(cents) // 100}.{abs(cents) % 100:02d}"


  def parse_amount(text):
      whole, _, fraction = text.strip().partition(".")
      return int(whole) * 100 + int(fraction.ljust(2, "0")[:2])


  def split_into_instalments(cents, months):
      share, extra = divmod(cents, months)
      return [share + (month < extra) for month in range(months)]
shelf/notices/channels.py: |
  """Ways to reach a member."""


  class NoticeChannel:
      """Collects messages for a later batch."""

      def __init__(self):
          self.outbox = []

      def deliver(self, member, message):
          raise NotImplementedError("a channel must say how it delivers")


  class EmailChannel(NoticeChannel):
      """For members who gave an address."""

      def deliver(self, member, message):
          self.outbox.append({"to": member.email, "body": message})


  class LetterChannel(NoticeChannel):
      """For everyone else."""

      def deliver(self, member, message):
          self.outbox.append({"addressee": member.full_name, "page": message})


  def preferred_channel(member, email, letter):
      return email if member.email else letter
shelf/notices/reminders.py: |
  """The nightly round of reminders."""

  from shelf.billing.fines import choose_fine_policy
  from shelf.billing.money import format_cents
  from shelf.notices.channels import preferred_channel


  def compose_overdue_notice(member, loan, today):
      fine = choose_fine_policy(member, today).fine_for(loan, today)
      return f"Please return {loan.isbn}. The fine so far is {format_cents(fine)}."


  def compose_pickup_notice(book):
      return f"{book.title} is waiting for you at the desk."


  def send_overdue_reminders(desk, email, letter, today):
      late = [loan for loan in desk.open_loans if loan.is_overdue(today)]
      for loan in late:
          member = desk.members.find_by_card(loan.card)
          channel = preferred_channel(member, email, letter)
          channel.deliver(member, compose_overdue_notice(member, loan, today))
      return len(late)
shelf/storage/base.py: |
  """What every store offers."""

  from shelf.errors import RecordNotFound


  class RecordStore:
      """Subclasses supply lookup, save and values."""

      def require(self, key):
          record = self.lookup(key)
          if record is None:
              raise RecordNotFound(key)
          return record

      def save_many(self, records):
          for key, record in records.items():
              self.save(key, record)
shelf/storage/memory.py: |
  """A store that forgets everything at closing time."""

  from shelf.storage.base import RecordStore


  class MemoryStore(RecordStore):
      """Records in a dictionary."""

      def __init__(self):
          self.records = {}

      def lookup(self, key):
          return self.records.get(key)

      def save(self, key, record):
          self.records[key] = record

      def values(self):
          return list(self.records.values())
shelf/storage/journal.py: |
  """A store that survives a restart, by logging every write."""

  import json

  from shelf.storage.memory import MemoryStore


  class JournalStore(MemoryStore):
      """Appends each record to a file of JSON lines."""

      def __init__(self, path):
          super().__init__()
          self.path = path

      def save(self, key, record):
          with open(self.path, "a") as journal:
              journal.write(json.dumps([key, record]) + "\n")
          super().save(key, record)

      def replay_journal(self):
          with open(self.path) as journal:
              self.records = dict(json.loads(line) for line in journal)

      def compact_journal(self):
          with open(self.path, "w") as journal:
              journal.writelines(json.dumps(pair) + "\n" for pair in self.records.items())
shelf/reports.py: |
  """Figures for the monthly board meeting."""

  from collections import Counter


  def most_borrowed_titles(loans, limit=5):
      return Counter(loan.isbn for loan in loans).most_common(limit)


  def overdue_rate(loans, today):
      late = sum(loan.is_overdue(today) for loan in loans)
      return late / len(loans) if loans else 0.0


  def never_borrowed(catalog, loans):
      borrowed = {loan.isbn for loan in loans}
      return [book for book in catalog.all_books() if book.isbn not in borrowed]


  def titles_worth_reordering(holds, threshold=3):
      return sorted(i for i, queue in holds.waiting.items() if len(queue) >= threshold)
shelf/api/router.py: |
  """Maps requests to handlers."""

  from shelf.errors import ShelfError


  class ApiRouter:
      """Routes by method and exact path."""

      def __init__(self):
          self.routes = {}

      def add_route(self, method, path, handler):
          self.routes[method, path] = handler

      async def dispatch_request(self, method, path, body):
          handler = self.routes.get((method, path))
          if handler is None:
              return error_response(404, "no such page")
          try:
              return 200, await handler(body)
          except ShelfError as error:
              return error_response(error.status_code, str(error))


  def error_response(status, message):
      return status, {"error": message}
shelf/api/handlers.py: |
  """The endpoints behind the self-service kiosk."""

  from shelf.api.router import ApiRouter
  from shelf.dates import parse_iso_date


  def serialise_loan(loan):
      return {"isbn": loan.isbn, "due": loan.due.isoformat()}


  def build_kiosk_api(library):
      async def handle_borrow(body):
          today = parse_iso_date(body["today"])
          return serialise_loan(library.desk.check_out(body["card"], body["isbn"], today))

      async def handle_list_loans(body):
          return [serialise_loan(x) for x in library.desk.loans_for_member(body["card"])]

      router = ApiRouter()
      router.add_route("POST", "/borrow", handle_borrow)
      router.add_route("POST", "/loans", handle_list_loans)
      return router
tests/test_catalog.py: |
  from shelf import create_library
  from shelf.catalog.importer import import_delivery
  from shelf.catalog.isbn import normalise_isbn
  from shelf.text import sortable_title


  def test_old_isbn_is_upgraded():
      assert normalise_isbn("0-306-40615-2") == "9780306406157"


  def test_leading_article_is_ignored():
      assert sortable_title("The Long Winter") == "long winter"


  def test_delivery_with_bad_isbn():
      lines = ["isbn,title,author,copies", "123,Tides,Anonymous,1"]
      assert import_delivery(create_library().catalog, lines).rejected_rows == [2]
tests/test_loans.py: |
  from datetime import date

  from shelf.config import BranchSettings
  from shelf.loans.holds import HoldQueue
  from shelf.loans.rules import compute_due_date


  def queue_of_two():
      holds = HoldQueue()
      holds.place_hold("9780306406157", "first")
      holds.place_hold("9780306406157", "second")
      return holds


  def test_holds_are_served_in_order():
      assert queue_of_two().pop_next_reader("9780306406157") == "first"


  def test_nothing_falls_due_on_sunday():
      assert compute_due_date(date(2024, 3, 3), BranchSettings()) == date(2024, 3, 25)
tests/test_billing.py: |
  from shelf.billing.accounts import MemberAccount
  from shelf.billing.money import parse_amount, split_into_instalments


  class ApprovingTerminal:
      def authorise(self, cents):
          return cents > 0


  def test_payment_clears_the_balance():
      account = MemberAccount()
      account.add_charge(parse_amount("1.4"), "late")
      account.take_payment(140, ApprovingTerminal())
      assert account.outstanding_balance() == 0


  def test_instalments_add_up():
      assert split_into_instalments(100, 3) == [34, 33, 33]
kiosk/client.js: |
  // Talks to the kiosk API.

  export class KioskClient {
    constructor(baseUrl) {
      this.baseUrl = baseUrl;
    }

    async postJson(path, body) {
      const reply = await fetch(this.baseUrl + path, { method: "POST", body: JSON.stringify(body) });
      if (!reply.ok) throw new Error((await reply.json()).error);
      return reply.json();
    }

    borrowTitle(card, isbn, today) {
      return this.postJson("/borrow", { card, isbn, today });
    }

    fetchLoans(card) {
      return this.postJson("/loans", { card });
    }
  }
kiosk/scanner.js: |
  // A barcode scanner types its digits and presses Enter.

  export const looksLikeCard = (code) => code.length === 10 && code.startsWith("29");

  export function listenForScans(target, onScan) {
    let typed = "";
    target.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") {
        typed += event.key;
        return;
      }
      onScan(typed);
      typed = "";
    });
  }
kiosk/screens.js: |
  // What the reader sees.

  export class Screen {
    constructor(element) {
      this.element = element;
    }

    showText(text) {
      this.element.textContent = text;
    }
  }

  export class LoansScreen extends Screen {
    showLoans(loans) {
      this.showText(loans.map((loan) => describeDeadline(loan)).join("\n"));
    }
  }

  function describeDeadline(loan) {
    return `${loan.isbn} is due on ${loan.due}`;
  }
kiosk/main.js: |
  import { KioskClient } from "./client.js";
  import { listenForScans, looksLikeCard } from "./scanner.js";
  import { LoansScreen } from "./screens.js";

  export function startKiosk(page) {
    const client = new KioskClient("/api");
    const screen = new LoansScreen(page.querySelector("main"));
    let card = null;
    listenForScans(page, async (code) => {
      if (looksLikeCard(code)) card = code;
      else await client.borrowTitle(card, code, new Date().toISOString().slice(0, 10));
      screen.showLoans(await client.fetchLoans(card));
    });
  }
