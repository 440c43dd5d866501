# Six bugs of our own, planted in Django 5.2. Their tests need only the standard library.
tasks:
  - id: subdomain
    issue: >-
      With ALLOWED_HOSTS = [".example.com"], a request whose Host header is evilexample.com is accepted.
      A leading dot should match only the domain itself and its subdomains.
    bug: {path: django/utils/http.py, old: "host.endswith(pattern) or", new: "host.endswith(pattern[1:]) or"}
    <<: &unittest {command: ["{python}", -I, checks/check.py], expect: '^Ran 2 tests.*\n\nOK$'}
    tests:
      checks/check.py: |
        import sys, unittest
        sys.path.append(".")
        from django.utils.http import is_same_domain

        class Check(unittest.TestCase):
            def test_a_longer_name_is_another_domain(self):
                self.assertFalse(is_same_domain("evilexample.com", ".example.com"))

            def test_the_domain_and_its_subdomains_match(self):
                for host in ("example.com", "a.example.com", "a.b.example.com"):
                    self.assertTrue(is_same_domain(host, ".example.com"))

        unittest.main()

  - id: etags
    issue: >-
      A conditional GET whose If-None-Match header lists several ETags, separated by a comma and a space, gets a 304
      only when the first one matches. The others seem to be dropped while the header is parsed.
    bug: {path: django/utils/http.py, old: "match(etag.strip())", new: "match(etag.rstrip())"}
    <<: *unittest
    tests:
      checks/check.py: |
        import sys, unittest
        sys.path.append(".")
        from django.utils.http import parse_etags

        class Check(unittest.TestCase):
            def test_space_around_a_tag_is_ignored(self):
                self.assertEqual(parse_etags('"a", W/"b" ,\t"c"'), ['"a"', 'W/"b"', '"c"'])

            def test_an_unquoted_tag_is_still_dropped(self):
                self.assertEqual(parse_etags('a,"b"'), ['"b"'])

        unittest.main()

  - id: shared_lists
    issue: >-
      After copy() on a MultiValueDict, appending a value to the copy also changes the original. Replacing a key's
      value does not.
    bug: {path: django/utils/datastructures.py, old: "[(k, v[:]) for", new: "[(k, v) for"}
    <<: *unittest
    tests:
      checks/check.py: |
        import copy, sys, unittest
        sys.path.append(".")
        from django.utils.datastructures import MultiValueDict

        class Check(unittest.TestCase):
            def test_a_copy_has_its_own_lists(self):
                for copied in (MultiValueDict.copy, copy.copy):
                    first = MultiValueDict({"tag": ["red"]})
                    copied(first).appendlist("tag", "blue")
                    self.assertEqual(first.getlist("tag"), ["red"])

            def test_the_values_themselves_are_shared(self):
                upload = ["a file"]
                self.assertIs(MultiValueDict({"upload": [upload]}).copy()["upload"], upload)

        unittest.main()

  - id: iso_fraction
    issue: >-
      A timedelta of one second and 500 microseconds is serialised to JSON as "P0DT00H00M01.500S", which reads back
      as a second and a half. Small fractions of a second come out too large in the ISO 8601 form.
    bug: {path: django/utils/duration.py, old: 'ms = ".{:06d}"', new: 'ms = ".{:d}"'}
    <<: *unittest
    tests:
      checks/check.py: |
        import sys, unittest
        from datetime import timedelta
        sys.path.append(".")
        from django.utils.duration import duration_iso_string

        class Check(unittest.TestCase):
            def test_a_small_fraction_keeps_its_zeros(self):
                written = duration_iso_string(timedelta(seconds=1, microseconds=500))
                self.assertRegex(written, r"^P0DT00H00M01\.00050*S$")

            def test_whole_seconds_have_no_fraction(self):
                self.assertEqual(duration_iso_string(timedelta(days=-2)), "-P2DT00H00M00S")

        unittest.main()

  - id: download_name
    issue: >-
      Downloading a file whose name holds a line break raises BadHeaderError. Names with accents are percent-encoded
      and work, and a name with control characters should be treated the same way.
    bug: {path: django/utils/http.py, old: "re.match(quotable_characters,", new: "re.match(quotable_characters[:-1],"}
    <<: *unittest
    tests:
      checks/check.py: |
        import sys, unittest
        sys.path.append(".")
        from django.utils.http import content_disposition_header

        class Check(unittest.TestCase):
            def test_a_control_character_is_encoded(self):
                for name, encoded in (("a\nb.txt", "a%0Ab.txt"), ("a\x07b.txt", "a%07b.txt")):
                    self.assertEqual(content_disposition_header(True, name), f"attachment; filename*=utf-8''{encoded}")

            def test_a_plain_name_is_quoted(self):
                self.assertEqual(content_disposition_header(False, "a b.txt"), 'inline; filename="a b.txt"')

        unittest.main()

  - id: lazy_false
    issue: >-
      A property that should be computed once for each instance runs again on every access whenever it returns a
      falsy value. A paginator over an empty queryset, for one, repeats its COUNT query each time count is read.
    bug:
      path: django/utils/functional.py
      old: "res = instance.__dict__[self.name] = self.func(instance)"
      new: "res = self.func(instance)\n        if res:\n            instance.__dict__[self.name] = res"
    <<: *unittest
    tests:
      checks/check.py: |
        import sys, unittest
        sys.path.append(".")
        from django.utils.functional import cached_property

        class Shelf:
            def __init__(self, value):
                self.value, self.asked = value, 0

            @cached_property
            def stock(self):
                self.asked += 1
                return self.value

        class Check(unittest.TestCase):
            def test_any_value_is_computed_once(self):
                for value in (0, None, [], 7):
                    shelf = Shelf(value)
                    self.assertEqual((shelf.stock, shelf.stock, shelf.asked), (value, value, 1))

            def test_deleting_it_computes_it_again(self):
                shelf = Shelf(3)
                shelf.stock
                del shelf.stock
                self.assertEqual((shelf.stock, shelf.asked), (3, 2))

        unittest.main()
