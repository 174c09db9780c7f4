package io.quire.router.xa;

import static io.quire.router.xa.OutcomeResolver.Verdict.COMMIT;
import static io.quire.router.xa.OutcomeResolver.Verdict.ROLLBACK;
import static io.quire.router.xa.OutcomeResolver.Verdict.UNDECIDED;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.protocol.wire.TextRow;
import io.quire.router.config.Database;
import io.quire.router.config.Endpoint;
import io.quire.router.config.Server;
import io.quire.router.config.ServerTls;
import io.quire.router.config.SourceLocation;
import io.quire.router.xa.OutcomeResolver.Verdict;
import io.quire.router.xa.OutcomeResolver.View;
import io.quire.router.xa.ServerRole.Backlog;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** One transaction wrote three servers. What is to become of its prepared branch on A? */
class OutcomeResolverTest {
  private static final long EARLIER = 6;
  private static final long TRANSACTION = 7;
  private static final XaParticipant A = participant(1);
  private static final XaParticipant B = participant(2);
  private static final XaParticipant C = participant(3);

  /** The transaction's part on one server. */
  private enum Part {
    OPEN_OR_PREPARED,
    COMMITTED,
    GONE
  }

  private static final View PREPARED_ON_A = primary(A, Part.OPEN_OR_PREPARED);

  @Test
  void itCommitsIfAnyPeerHas() {
    assertThat(verdict(PREPARED_ON_A, primary(B, Part.COMMITTED))).isEqualTo(COMMIT);
    assertThat(
            verdict(PREPARED_ON_A, primary(B, Part.OPEN_OR_PREPARED), primary(C, Part.COMMITTED)))
        .isEqualTo(COMMIT);
  }

  @Test
  void itRollsBackIfAnyPeerHasGivenUp() {
    assertThat(verdict(PREPARED_ON_A, primary(C, Part.GONE))).isEqualTo(ROLLBACK);
    assertThat(verdict(PREPARED_ON_A, primary(B, Part.OPEN_OR_PREPARED), primary(C, Part.GONE)))
        .isEqualTo(ROLLBACK);
  }

  @Test
  void itWaitsWhileTheCommitMayStillBeUnderWay() {
    assertThat(
            verdict(
                PREPARED_ON_A,
                primary(B, Part.OPEN_OR_PREPARED),
                primary(C, Part.OPEN_OR_PREPARED)))
        .isEqualTo(UNDECIDED);
  }

  @Test
  void itWaitsForAPeerThatCouldNotBeRead() {
    assertThat(verdict(PREPARED_ON_A)).isEqualTo(UNDECIDED);
    assertThat(verdict(PREPARED_ON_A, primary(B, Part.OPEN_OR_PREPARED))).isEqualTo(UNDECIDED);
  }

  @Test
  void itIsNotRolledBackUnlessItsOwnServerWasReadAsAPrimary() {
    assertThat(verdict(primary(B, Part.GONE))).isEqualTo(UNDECIDED);
    View replica = view(A, new ServerRole(serverId(A), true, Backlog.NONE), Part.OPEN_OR_PREPARED);
    assertThat(verdict(replica, primary(B, Part.GONE))).isEqualTo(UNDECIDED);
  }

  @Test
  void aBranchWithoutCommitRecordsRollsBack() {
    assertThat(verdict(primary(A, Part.GONE))).isEqualTo(ROLLBACK);
  }

  @Test
  void aReplicaDecidesNothing() {
    ServerRole replica = new ServerRole(99, true, Backlog.NONE);
    assertThat(verdict(PREPARED_ON_A, view(B, replica, Part.GONE))).isEqualTo(UNDECIDED);
    assertThat(verdict(PREPARED_ON_A, view(B, replica, Part.COMMITTED))).isEqualTo(UNDECIDED);
  }

  @Test
  void aPromotedReplicaDecidesOnlyOnceItHasAppliedAllThatItReceived() {
    assertThat(verdict(PREPARED_ON_A, view(B, new ServerRole(99, false, Backlog.SOME), Part.GONE)))
        .isEqualTo(UNDECIDED);
    assertThat(verdict(PREPARED_ON_A, view(B, new ServerRole(99, false, Backlog.NONE), Part.GONE)))
        .isEqualTo(ROLLBACK);
  }

  @Test
  void anUnknownBacklogIsHarmlessOnlyOnTheServerThatHadThePart() {
    ServerRole same = new ServerRole(serverId(B), false, Backlog.UNKNOWN);
    ServerRole other = new ServerRole(99, false, Backlog.UNKNOWN);
    assertThat(verdict(PREPARED_ON_A, view(B, same, Part.GONE))).isEqualTo(ROLLBACK);
    assertThat(verdict(PREPARED_ON_A, view(B, other, Part.GONE))).isEqualTo(UNDECIDED);
  }

  @Test
  void onlyThisParticipantsBranchesAreTakenFromXaRecover() {
    String name = "quire.0000000000000007";
    assertThat(
            Xid.among(
                List.of(
                    recovered(1, name + "0000000000000001"),
                    recovered(1, name + "0000000000000002"),
                    recovered(2, "quire.00000000000000080000000000000001"),
                    recovered(1, "other.00000000000000090000000000000001")),
                A))
        .containsExactly(new Xid(TRANSACTION, A));
  }

  private static TextRow recovered(int format, String name) {
    return new TextRow(TextRow.encode(List.of(format, 22, 16, name)));
  }

  private static Verdict verdict(View... views) {
    return new OutcomeResolver(
            Arrays.stream(views)
                .collect(Collectors.toMap(view -> view.participant().id(), view -> view)))
        .on(new Xid(TRANSACTION, A));
  }

  private static View primary(XaParticipant participant, Part part) {
    return view(participant, new ServerRole(serverId(participant), false, Backlog.NONE), part);
  }

  private static View view(XaParticipant participant, ServerRole role, Part part) {
    return new View(
        participant,
        role,
        records(participant, part == Part.GONE ? EARLIER : TRANSACTION),
        records(participant, part == Part.COMMITTED ? TRANSACTION : EARLIER));
  }

  private static CommitRecords records(XaParticipant own, long transaction) {
    return CommitRecords.of(
        Stream.of(A, B, C)
            .filter(peer -> !peer.equals(own))
            .map(peer -> List.of(peer.id(), 0, transaction, (serverId(peer) << 32) | 40))
            .map(row -> new TextRow(TextRow.encode(row)))
            .toList());
  }

  private static long serverId(XaParticipant participant) {
    return 10 + participant.id();
  }

  private static XaParticipant participant(int id) {
    Server server = new Server(new Endpoint("127.0.0.1", id), "", "", ServerTls.DISABLED);
    return new XaParticipant(
        new Database("s" + id, server, "shop", new SourceLocation("", 0, "")), id);
  }
}
