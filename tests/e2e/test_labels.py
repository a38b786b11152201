"""Labels that need no packages. `make test-matrix` runs these on every interpreter."""

from harness import MB, about_megabytes, about_seconds
from harness.labelled import seconds


def test_imports_nest_and_tests_are_named(labelled, program, python):
    program("from burn import burn\nimport inner_ü\nburn(0.2)", "outer.py")
    program("from burn import burn\nburn(0.3)", "inner_ü.py")
    result, truth = labelled(
        python,
        """
        import unittest

        class Orders(unittest.TestCase):
            def setUp(self):
                self.began = off_cpu()
                burn(0.1)

            def test_plain(self):
                burn(0.1)

            def test_with_a_real_dict(self):
                vars(self).update({f"extra{n}": n for n in range(50)})
                time.sleep(0.3)
                slept.append(off_cpu() - self.began)

        slept = []
        ready()
        import outer
        assert unittest.main(exit=False).result.wasSuccessful()
        print(json.dumps(slept[0]))
        """,
    )
    imports, tests = result.labels("import"), result.labels("test")
    assert seconds(imports["outer"], "cpu_s") == about_seconds(0.5)
    assert seconds(imports["inner_ü"], "cpu_s") == about_seconds(0.3)
    assert imports["inner_ü"]["parent"] == "outer"
    assert set(tests) == {"Orders.test_plain", "Orders.test_with_a_real_dict"}
    assert seconds(tests["Orders.test_plain"], "cpu_s") == about_seconds(0.2)
    assert tests["Orders.test_with_a_real_dict"]["wait_s"] == about_seconds(truth)


def test_labels_stay_right_when_there_are_more_than_the_agent_keeps(profile, program, python):
    program(
        """
        import mmap, unittest
        from burn import burn

        class Many(unittest.TestCase):
            def __getattr__(self, name):
                if not name.startswith("test_"):
                    raise AttributeError(name)
                size = (40 + int(name[5:]) % 2 * 40) << 20
                return lambda: mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()

            def test_last(self):
                burn(0.3)

        for number in range(5000):
            Many(f"test_{number}").run()
        Many("test_last").run()
        """,
        "suite.py",
    )
    result = profile(python, "-c", "import suite")
    tests = result.labels("test")
    assert seconds(tests.pop("Many.test_last"), "cpu_s") == about_seconds(0.3)
    assert {name: row["alloc_bytes"] for name, row in tests.items()} == {
        f"Many.test_{number}": about_megabytes(40 + number % 2 * 40) for number in range(5000)
    }
    assert result.labels("import")["suite"]["alloc_bytes"] > 5000 * 60 * MB


def test_an_unknown_version_of_a_framework_gives_no_label(labelled, program, python):
    program(
        """
        class Flask:
            def wsgi_app(self, ctx, work):
                work()
        """,
        "flask/app.py",
    )
    program("class Job:\n    def perform(other, work):\n        work()", "rq/job.py")
    program("", "flask/__init__.py"), program("", "rq/__init__.py")
    result, _ = labelled(
        python,
        """
        from types import SimpleNamespace as Bag
        from flask.app import Flask
        from rq.job import Job

        class Slotted:
            __slots__ = ("other", "request", "rule", "url_rule")

        class Derived(Slotted):
            __slots__ = ("more",)

        known = Derived()
        known.request = known.url_rule = known
        known.rule = type("Text", (str,), {})("/known")
        rules = [None, 7, b"/bytes", ["/list"], Slotted()]
        unknown = [Bag(request=Bag(url_rule=Bag(rule=rule))) for rule in rules]
        ready()
        for ctx in [*rules, *unknown, (), {1: 2}, Slotted, known]:
            Flask().wsgi_app(ctx, lambda: burn(0.2 if ctx is known else 0.02))
        Job().perform(lambda: burn(0.05))
        print(0)
        """,
    )
    assert not result.labels("job")
    assert set(result.labels("endpoint")) == {"/known"}
    assert seconds(result.labels("endpoint")["/known"], "cpu_s") == about_seconds(0.2)
