package io.quire.router.backend;

import java.util.List;

/** The definitions of a statement's parameters and columns, as a server gives them on preparing. */
public record Signature(List<byte[]> parameters, List<byte[]> columns) {}
