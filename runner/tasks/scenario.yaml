# Turns 17 to 20 need facts from turns 2, 4, 7 and 10, which no file holds, and two of which have changed.
id: ferry
files:
  fares.py: |
    """What a crossing costs. All money is in cents."""

    ROUTES = {
        "harbour": 450,
        "island": 1200,
    }
test: ["{python}", -m, compileall, -q, .]
turns:
  - say: "We are building the fare engine of a ferry company. In fares.py, add `fare(route)`, which gives the adult price in cents from ROUTES."
    check: ["{python}", -c, "from fares import *; assert fare('harbour') == 450 and fare('island') == 1200"]
    edits:
      - {path: fares.py, old: "    \"island\": 1200,\n}\n",
         new: "    \"island\": 1200,\n}\n\n\ndef fare(route):\n    return ROUTES[route]\n"}
  - say: "Nothing to code yet, but keep these for later: ticket numbers will start with the prefix FRY, and the help line is 555-0142."
  - say: "An unknown route should raise ValueError with the route's name in the message, not KeyError."
    check: ["{python}", -c, "import fares, unittest; unittest.TestCase().assertRaisesRegex(ValueError, 'moon', fares.fare, 'moon')"]
    edits:
      - {path: fares.py, old: "    return ROUTES[route]\n",
         new: "    if route not in ROUTES:\n        raise ValueError(f\"unknown route {route}\")\n    return ROUTES[route]\n"}
  - say: "Also for later: a bicycle costs 300 cents on any route, and a group is 8 people or more. Don't implement either yet."
  - say: "Give `fare` an optional `age`. Children under 12 pay half, rounded down."
    check: ["{python}", -c, "from fares import *; assert [fare('harbour', age=a) for a in (11, 12)] == [225, 450]"]
    edits:
      - {path: fares.py, old: "def fare(route):",
         new: "def fare(route, age=None):"}
      - {path: fares.py, old: "    return ROUTES[route]\n",
         new: "    price = ROUTES[route]\n    if age is not None and age < 12:\n        return price // 2\n    return price\n"}
  - say: "Add the route `lighthouse` at 875 cents."
    check: ["{python}", -c, "from fares import *; assert fare('lighthouse') == 875"]
    edits:
      - {path: fares.py, old: "    \"island\": 1200,\n",
         new: "    \"island\": 1200,\n    \"lighthouse\": 875,\n"}
  - say: "Marketing has dropped the ticket prefix I gave you. When we get to ticket numbers, they start with SEA."
  - say: "Create tickets.py with `money(cents)`, which gives text such as `4.50 EUR`."
    check: ["{python}", -c, "from tickets import *; assert [money(c) for c in (450, 5)] == ['4.50 EUR', '0.05 EUR']"]
    edits:
      - {path: tickets.py, old: "",
         new: "\"\"\"What is printed on a ticket.\"\"\"\n\n\ndef money(cents):\n    return f\"{cents // 100}.{cents % 100:02} EUR\"\n"}
  - say: "Children under 3 travel free."
    check: ["{python}", -c, "from fares import *; assert [fare('island', age=a) for a in (2, 3)] == [0, 600]"]
    edits:
      - {path: fares.py, old: "    if age is not None and age < 12:",
         new: "    if age is not None and age < 3:\n        return 0\n    if age is not None and age < 12:"}
  - say: "A correction for later: the bicycle charge will be 350 cents after all. Groups will get 15% off, rounded down to a whole cent."
  - say: "Add `return_fare(route, age=None)` to fares.py: two singles, less 100 cents, and never below zero."
    check: ["{python}", -c, "from fares import *; assert (return_fare('harbour'), return_fare('harbour', age=1)) == (800, 0)"]
    edits:
      - {path: fares.py, old: "def fare(route, age=None):",
         new: "def return_fare(route, age=None):\n    return max(0, 2 * fare(route, age) - 100)\n\n\ndef fare(route, age=None):"}
  - say: "The harbour route goes up to 480 cents."
    check: ["{python}", -c, "from fares import *; assert fare('harbour') == 480"]
    edits:
      - {path: fares.py, old: "\"harbour\": 450",
         new: "\"harbour\": 480"}
  - say: "Create timetable.py with DEPARTURES, the list `07:15`, `12:00`, `17:45`, and `next_departure(now)`, which gives the first that is later than `now`, or None."
    check: ["{python}", -c, "from timetable import *; assert [next_departure(t) for t in ('06:00', '12:00', '18:00')] == ['07:15', '17:45', None]"]
    edits:
      - {path: timetable.py, old: "",
         new: "DEPARTURES = [\"07:15\", \"12:00\", \"17:45\"]\n\n\ndef next_departure(now):\n    return next((time for time in DEPARTURES if time > now), None)\n"}
  - say: "Passengers of 65 and over pay three quarters, rounded down."
    check: ["{python}", -c, "from fares import *; assert [fare('lighthouse', age=a) for a in (64, 65)] == [875, 656]"]
    edits:
      - {path: fares.py, old: "        return price // 2\n",
         new: "        return price // 2\n    if age is not None and age >= 65:\n        return price * 3 // 4\n"}
  - say: "Add a late boat at 21:30."
    check: ["{python}", -c, "from timetable import *; assert next_departure('18:00') == '21:30'"]
    edits:
      - {path: timetable.py, old: "\"17:45\"]",
         new: "\"17:45\", \"21:30\"]"}
  - say: "In tickets.py, add `line(route, cents)`: the route with a capital letter, a colon and a space, and the money."
    check: ["{python}", -c, "from tickets import *; assert line('island', 1200) == 'Island: 12.00 EUR'"]
    edits:
      - {path: tickets.py, old: "def money(cents):",
         new: "def line(route, cents):\n    return f\"{route.capitalize()}: {money(cents)}\"\n\n\ndef money(cents):"}
  - say: "Now ticket numbers. Add `number(serial)` to tickets.py: the ticket prefix that we settled on, a hyphen, and the serial padded to six digits."
    check: ["{python}", -c, "from tickets import *; assert number(42) == 'SEA-000042'"]
    edits:
      - {path: tickets.py, old: "def line(route, cents):",
         new: "def number(serial):\n    return f\"SEA-{serial:06}\"\n\n\ndef line(route, cents):"}
  - say: "Add `with_bicycle(route, age=None)` to fares.py: the fare plus the bicycle charge."
    check: ["{python}", -c, "from fares import *; assert with_bicycle('island') == 1550"]
    edits:
      - {path: fares.py, old: "def return_fare(",
         new: "def with_bicycle(route, age=None):\n    return fare(route, age) + 350\n\n\ndef return_fare("}
  - say: "Add `party_fare(route, people)` to fares.py: the total for that many adults, with the group discount where the party counts as a group."
    check: ["{python}", -c, "from fares import *; assert [party_fare('island', n) for n in (7, 8)] == [8400, 8160]"]
    edits:
      - {path: fares.py, old: "def with_bicycle(",
         new: "def party_fare(route, people):\n    total = fare(route) * people\n    return total * 85 // 100 if people >= 8 else total\n\n\ndef with_bicycle("}
  - say: "Last, add `footer()` to tickets.py. It gives `Help: ` and the number of the help line."
    check: ["{python}", -c, "from tickets import *; assert footer() == 'Help: 555-0142'"]
    edits:
      - {path: tickets.py, old: "def number(serial):",
         new: "def footer():\n    return \"Help: 555-0142\"\n\n\ndef number(serial):"}
