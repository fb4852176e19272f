"""Every embedded store of a running server, on a disk that fails.

MANX_FAULTS is the number of faults in the seeded run, MANX_FLIPS that of flips in each file, and MANX_SEED the seed.
"""

import http.client
import itertools
import os
import random
import re
import shutil
import signal
from collections import Counter
from contextlib import suppress

import pytest
from assemblies import content, create, ended, quadrants, saved
from faulty_disk import Fault, FaultyDisk
from harness import Server, run_manx, wait_until
from store_models import CONFIG, NOW, STORES, Indexes, RefusedError, Sticky, taken

FAULTS = int(os.environ.get("MANX_FAULTS", "125"))
FLIPS = int(os.environ.get("MANX_FLIPS", "1"))
SEED = int(os.environ.get("MANX_SEED", "1"))
FAULTS_A_FOLDER = 125
DIED = (ConnectionError, http.client.HTTPException)


class Rig:
    """A server on a faulty disk, and the models of its stores."""

    def __init__(self, folder, seed, kinds=STORES):
        self.chance = random.Random(seed)
        self.disk = FaultyDisk(folder / "disk")
        self.server = Server(folder, CONFIG, now=str(NOW), data=self.disk.data, env=self.disk.env)
        self.stores = [kind(self.server, self.chance) for kind in kinds]

    def __enter__(self):
        self.server.start()
        for store in self.stores:
            store.create()
        return self

    def __exit__(self, *_):
        self.server.kill()

    def start(self):
        self.server.start()
        self.check(restarted=True)

    def check(self, restarted=False):
        for store in self.stores:
            if restarted:
                store.restarted()
            store.check()

    def cut_power(self, holes=False):
        self.server.kill()
        self.disk.heal()
        self.disk.cut_power(self.chance, holes)
        verified = run_manx("verify", self.disk.data)
        assert verified.returncode == 0, "what a crash leaves is no damage: " + verified.stdout + verified.stderr
        self.start()

    def write(self, store):
        (store.churn if self.chance.random() < 0.3 else store.write)()

    def try_write(self, store, fault):
        """A write may fail only by the fault, and must then say so."""
        try:
            self.write(store)
        except RefusedError as refused:
            assert fault != Fault.CRASH, refused
            assert refused.status is None or refused.status >= 500, refused
            assert re.search("No space left|Input/output error", refused.text), refused
        except DIED:
            assert fault == Fault.CRASH, self.server.log

    def fault_in_writes(self, fault):
        store = self.chance.choice(self.stores)
        self.disk.arm(fault, self.chance.randint(1, self.chance.choice([4, 12, 40])))
        while not self.disk.struck:
            self.try_write(store, fault)
        if fault == Fault.CRASH:
            assert self.server.wait() == -signal.SIGKILL
            return self.recover()
        for _ in range(self.chance.randrange(3)):
            self.try_write(store, fault)
        self.disk.heal()
        store.check()
        if self.chance.random() < 0.7:
            self.write(store)
            store.check()
        if self.chance.random() < 0.04:
            self.cut_power()
            return "and then a power cut"

    def fault_in_restart(self, fault):
        """In the stop, which writes checkpoints, or in the next start."""
        self.disk.arm(fault, self.chance.randint(1, 60 if fault == Fault.FULL else 400))
        self.server.process.terminate()
        code = self.server.wait()
        if not self.disk.struck:
            assert code == 0, self.server.log
            with suppress(RuntimeError, *DIED):
                self.server.start()
            self.server.kill()
        assert self.server.wait() in (0, 1, -signal.SIGKILL), self.server.log
        return self.recover()

    def recover(self):
        if self.chance.random() < 0.8:
            self.cut_power()
            return "and then a power cut"
        self.disk.heal()
        self.start()


def test_no_acknowledged_write_is_lost_in_a_seeded_run_of_faults(tmp_path):
    faults, sequels = Counter(), Counter()
    while (done := faults.total()) < FAULTS:
        with Rig(tmp_path / str(done), f"{SEED}/{done}") as rig:
            while faults.total() < min(done + FAULTS_A_FOLDER, FAULTS):
                in_restart = rig.chance.random() < 0.03
                (fault,) = rig.chance.choices(list(Fault), [1, 1, 1, 1] if in_restart else [55, 20, 22, 3])
                try:
                    sequel = (rig.fault_in_restart if in_restart else rig.fault_in_writes)(fault)
                except Exception as error:
                    error.add_note(f"seed {SEED}, fault {faults.total()}: {fault.name} at '{rig.disk.struck}'")
                    raise
                faults[fault.name] += bool(rig.disk.struck)
                sequels[sequel] += 1
            rig.cut_power()
        shutil.rmtree(rig.server.folder)
    print(f"{faults.total()} faults: {dict(faults)}; {sequels['and then a power cut']} were followed by a power cut")


def test_rocksdb_goes_on_whichever_call_of_a_checkpoint_fails(tmp_path):
    with Rig(tmp_path, SEED, [Sticky]) as rig:
        (store,) = rig.stores
        for call in range(1, 61):
            rig.disk.arm(Fault.ONCE, call)
            with suppress(RefusedError):
                store.churn([f"unit{call}"])
            rig.disk.heal()
            store.write()
        rig.server.stop()
        rig.cut_power()


def test_an_index_keeps_its_later_writes_whichever_call_of_its_deletion_fails(tmp_path):
    with Rig(tmp_path, SEED, [Indexes]) as rig:
        (store,) = rig.stores
        for call in itertools.count(1):
            rig.server.request("PUT", "/search/index0/_doc/1", {"n": 0})
            rig.disk.arm(Fault.BROKEN, call)
            rig.server.request("DELETE", "/search/index0")
            rig.disk.heal()
            store.change(
                {"index0": call}, lambda n=call: taken(rig.server.request("PUT", "/search/index0/_doc/1", {"n": n}))
            )
            rig.server.kill()
            rig.start()
            if not rig.disk.struck:
                break


def test_a_hole_in_what_rocksdb_had_not_synced_of_its_manifest_does_no_harm(tmp_path):
    with Rig(tmp_path, SEED, [Sticky]) as rig:
        (store,) = rig.stores
        for call in range(1, 4):
            rig.disk.arm(Fault.CRASH, call, aim="sync /experiments/sticky/checkpoint/MANIFEST")
            while not rig.disk.struck:
                with suppress(*DIED):
                    store.churn()
            rig.cut_power(holes=True)


def test_rocksdb_never_opens_an_earlier_state_of_a_damaged_manifest(tmp_path):
    with Rig(tmp_path, SEED, [Sticky]) as rig:
        server, folder = rig.server, rig.disk.data / "experiments/sticky/checkpoint"
        for _ in range(12):
            rig.stores[0].churn()
        server.stop()
        assert len(list(folder.glob("MANIFEST-*"))) < 12, "those that are replaced pile up"
        current = folder / "CURRENT"
        earlier = folder / current.read_text().strip()
        earlier_bytes = earlier.read_bytes()
        server.start().stop()
        earlier.write_bytes(earlier_bytes)
        manifest = folder / current.read_text().strip()
        whole = manifest.read_bytes()
        harms, start = [(current, f"{earlier.name}\n".encode())], 0
        while start < len(whole):
            # A record has a checksum in four bytes, a length in two and a type in one. RocksDB takes each of these
            # for the file's end: none, a length that leads past the end, and zeros.
            for head in (b"", whole[start : start + 5] + b"\x40" + whole[start + 6 : start + 7], bytes(7)):
                harms.append((manifest, whole[:start] + (head and head + whole[start + 7 :])))
            start += 7 + int.from_bytes(whole[start + 4 : start + 6], "little")
        for file, harmed in harms:
            intact = file.read_bytes()
            file.write_bytes(harmed)
            with pytest.raises(RuntimeError, match=f"{file} is damaged"):
                server.start()
            assert f"{file} is damaged" in run_manx("verify", server.data).stdout
            file.write_bytes(intact)
        rig.start()


def test_an_assembly_serves_all_that_it_lists_whichever_call_fails(tmp_path):
    steps = {"small": {"robot": "/image/resize", "use": ":original", "width": 8}}
    steps |= {name: {"robot": "/file/hash", "use": "small"} for name in "ab"}
    steps["keep"] = {"robot": "/file/store", "use": ["a", "b"]}  # Two jobs, and one stored file.
    photo = ("a.png", saved(quadrants(16, 16)))
    with Rig(tmp_path, SEED, []) as rig:
        for call in itertools.count(1):
            rig.disk.arm(Fault.ONCE, call)
            status = create(rig.server, {"steps": steps}, photo).json()
            if "assembly_id" in status:
                with suppress(AssertionError):  # The fault may meet the read of its record.
                    ended(rig.server, status)
                rig.disk.heal()
                status = ended(rig.server, status)
            rig.disk.heal()
            for files in status.get("results", {}).values():
                assert all(content(rig.server, file) for file in files), rig.disk.struck
            if not rig.disk.struck:
                break
        assert status["ok"] == "ASSEMBLY_COMPLETED"
        rig.server.stop()
        assert run_manx("verify", rig.disk.data).returncode == 0


def test_a_full_disk_refuses_writes_serves_reads_and_takes_writes_again(tmp_path):
    with Rig(tmp_path, SEED) as rig:
        for store in rig.stores * 5:
            rig.write(store)
        rig.disk.arm(Fault.FULL, 1)
        for store in rig.stores:
            # A deletion may need no room.
            with pytest.raises(RefusedError, match="No space left") as refused:
                for _ in range(50):
                    store.write()
            assert refused.value.status in (507, None), refused.value
        rig.check()
        rig.disk.heal()
        for store in rig.stores:
            store.write()
            store.churn()
        rig.cut_power()


def test_a_flipped_bit_is_an_error_or_changes_no_answer(tmp_path):
    with Rig(tmp_path, SEED) as rig:
        server, chance = rig.server, rig.chance
        for half in range(2):
            for store in rig.stores:
                store.churn()
                for _ in range(1 if type(store).__name__ == "Assemblies" else 4):
                    store.write()
            wait_until(lambda: server.metric("manx_media_assemblies") <= 1)
            rig.check()
            server.restart() if half == 0 else server.stop()
        intact, server.data, server.env = server.data, tmp_path / "damaged", {}
        files = sorted(each.relative_to(intact) for each in intact.rglob("*") if each.is_file() and each.stat().st_size)
        # RocksDB never reads its options back.
        files = [each for each in files if not each.name.startswith("OPTIONS")]
        outcomes = Counter()
        for file in files * FLIPS:
            shutil.copytree(intact, server.data)
            flipped = bytearray((intact / file).read_bytes())
            # Damage near the end is the easiest to take for a torn write.
            place = chance.randrange(max(0, len(flipped) - chance.choice([100, len(flipped)])), len(flipped))
            flipped[place] ^= 1 << chance.randrange(8)
            (server.data / file).write_bytes(flipped)
            verified = run_manx("verify", server.data)
            if file.parts[0] == "media":
                assert str(file) in verified.stdout
            try:
                rig.start()
                outcomes["no answer changed"] += 1
            except RuntimeError:
                assert server.wait() == 1, server.log
                assert str(server.data) in server.log
                assert verified.returncode == 1, file
                outcomes["the start was refused"] += 1
            except RefusedError as refused:
                assert refused.status >= 500 or "damaged" in server.log, refused
                assert verified.returncode == 1, file
                outcomes["a read was refused"] += 1
            except AssertionError as error:
                error.add_note(f"seed {SEED}: byte {place} of {len(flipped)} in {file}")
                raise
            server.kill()
            shutil.rmtree(server.data)
        assert outcomes["the start was refused"] > 0
        assert outcomes["a read was refused"] > 0
        print(f"{outcomes.total()} flips in {len(files)} files: {dict(outcomes)}")
