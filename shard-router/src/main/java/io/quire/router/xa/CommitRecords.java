package io.quire.router.xa;

import io.quire.protocol.wire.TextRow;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** One participant's commit records, as one read saw them. */
public record CommitRecords(List<Entry> all) {
  /**
   * One row of the table.
   *
   * @param holder the server's id of the connection that wrote it
   * @param peerServerId the {@code server_id} of the server that had the peer's part, or 0
   */
  public record Entry(long peer, int slot, long transaction, long holder, long peerServerId) {}

  public static CommitRecords of(List<TextRow> rows) {
    return new CommitRecords(rows.stream().map(CommitRecords::entry).toList());
  }

  private static Entry entry(TextRow row) {
    long both = Long.parseUnsignedLong(row.text(3));
    return new Entry(
        row.number(0), (int) row.number(1), row.number(2), both & 0xffff_ffffL, both >>> 32);
  }

  /**
   * The slots in which these commit records and a peer's, read from that peer, are not the same.
   */
  public Set<Integer> slotsUnlike(XaParticipant own, XaParticipant peer, CommitRecords peers) {
    Map<Integer, Long> ours = bySlot(peer);
    Map<Integer, Long> theirs = peers.bySlot(own);
    return ours.keySet().stream()
        .filter(slot -> theirs.containsKey(slot) && !theirs.get(slot).equals(ours.get(slot)))
        .collect(Collectors.toSet());
  }

  /** Those that concern this peer in these slots. */
  public List<Entry> about(XaParticipant peer, Set<Integer> slots) {
    return all.stream()
        .filter(entry -> entry.peer == peer.id() && slots.contains(entry.slot))
        .toList();
  }

  public boolean has(long transaction) {
    return all.stream().anyMatch(entry -> entry.transaction == transaction);
  }

  private Map<Integer, Long> bySlot(XaParticipant peer) {
    return all.stream()
        .filter(entry -> entry.peer == peer.id())
        .collect(Collectors.toMap(Entry::slot, Entry::transaction));
  }
}
