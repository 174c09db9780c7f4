package io.quire.router.xa;

import io.quire.protocol.wire.TextRow;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** One participant's marks, as one read saw them. */
public record CommitRecords(List<Mark> all) {
  /**
   * One row of the table.
   *
   * @param holder the server's id of the connection that wrote it
   * @param peerServerId the {@code server_id} of the server that had the peer's part, or 0
   */
  public record Mark(long peer, int lane, long transaction, long holder, long peerServerId) {}

  public static CommitRecords of(List<TextRow> rows) {
    return new CommitRecords(rows.stream().map(CommitRecords::mark).toList());
  }

  private static Mark mark(TextRow row) {
    long both = Long.parseUnsignedLong(row.text(3));
    return new Mark(
        row.number(0), (int) row.number(1), row.number(2), both & 0xffff_ffffL, both >>> 32);
  }

  /** The lanes in which these marks and a peer's, read from that peer, are not the same. */
  public Set<Integer> lanesUnlike(XaParticipant own, XaParticipant peer, CommitRecords peers) {
    Map<Integer, Long> ours = byLane(peer);
    Map<Integer, Long> theirs = peers.byLane(own);
    return ours.keySet().stream()
        .filter(lane -> theirs.containsKey(lane) && !theirs.get(lane).equals(ours.get(lane)))
        .collect(Collectors.toSet());
  }

  /** Those that concern this peer in these lanes. */
  public List<Mark> about(XaParticipant peer, Set<Integer> lanes) {
    return all.stream()
        .filter(mark -> mark.peer == peer.id() && lanes.contains(mark.lane))
        .toList();
  }

  public boolean has(long transaction) {
    return all.stream().anyMatch(mark -> mark.transaction == transaction);
  }

  private Map<Integer, Long> byLane(XaParticipant peer) {
    return all.stream()
        .filter(mark -> mark.peer == peer.id())
        .collect(Collectors.toMap(Mark::lane, Mark::transaction));
  }
}
