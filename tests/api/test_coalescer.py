import asyncio

from hashroot.batching import Coalescer


def test_those_of_one_turn_share_a_call_and_a_fault_is_only_its_own():
    calls = []

    def invert(numbers):
        calls.append(numbers)
        return [1 / each for each in numbers]

    async def run():
        coalescer = Coalescer(invert)
        together = await asyncio.gather(*map(coalescer.submit, (1, 2)))
        coalescer.submit(8).cancel()
        return together, await asyncio.gather(
            *map(coalescer.submit, (0, 4)), return_exceptions=True
        )

    together, (fault, sound) = asyncio.run(run())
    assert (together, calls[0]) == ([1, 0.5], [1, 2])
    assert (type(fault), sound) == (ZeroDivisionError, 0.25)
