"""A restore takes no lock, so it can land in the middle of a write."""

from watchline.app.workspace import Workspace
from watchline.events.work import SubscriptionMoved


def test_a_write_decides_again_if_the_log_was_restored_meanwhile(tmp_path):
    workspace = Workspace(tmp_path)

    def moved(position):
        return SubscriptionMoved(event_type="item-seen", group="g", position=position)

    with workspace.store() as store:
        store.append(moved(0))
        backup = workspace.log.read_bytes()
        store.append(moved(1), moved(2))
        seen = []

        def decide(state):
            if not seen:
                workspace.log.write_bytes(backup)
            seen.append(state.log.position)
            return [moved(state.log.position)], None

        store.write(decide)
        assert seen == [6, 3]
        assert store.read(lambda state: [one.payload.position for one in state.log.events(SubscriptionMoved)]) == [0, 3]
