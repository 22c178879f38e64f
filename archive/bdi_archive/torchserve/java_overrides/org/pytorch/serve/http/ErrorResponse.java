package org.pytorch.serve.http;

import java.util.Set;

/**
 * Overrides TorchServe's class for the body of an error response. The original includes every
 * exception's message, and the messages for a malformed form or URL quote the request.
 *
 * <p>After a change, run: javac --release 17 ErrorResponse.java
 */
public class ErrorResponse {
    private static final Set<String> SAFE_EXCEPTION_TYPES = Set.of(
            "InternalServerException", "InvalidKeyException", "KeyExpiredException",
            "MethodNotAllowedException", "ResourceNotFoundException", "ServiceUnavailableException");
    private static final String REDACTED_MESSAGE =
            "Send {\"posts\": [...]} to /predictions/bdi, with "
            + "Content-Type: application/json. The cause is omitted, since it may quote the request.";

    private final int code;
    private final String type;
    private final String message;

    public ErrorResponse(int code, String type, String message) {
        this.code = code;
        this.type = type;
        this.message = SAFE_EXCEPTION_TYPES.contains(type) ? message : REDACTED_MESSAGE;
    }

    public ErrorResponse(int code, String message) {
        this(code, "Error", message);
    }

    public int getCode() {
        return code;
    }

    public String getType() {
        return type;
    }

    public String getMessage() {
        return message;
    }
}
