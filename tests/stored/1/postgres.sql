SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA skills_checkpoints;
CREATE FUNCTION skills_checkpoints.enqueue_workflow(workflow_name text, queue_name text, positional_args json[] DEFAULT ARRAY[]::json[], named_args json DEFAULT '{}'::json, class_name text DEFAULT NULL::text, config_name text DEFAULT NULL::text, workflow_id text DEFAULT NULL::text, app_version text DEFAULT NULL::text, timeout_ms bigint DEFAULT NULL::bigint, deadline_epoch_ms bigint DEFAULT NULL::bigint, deduplication_id text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, queue_partition_key text DEFAULT NULL::text, authenticated_user text DEFAULT NULL::text, authenticated_roles text DEFAULT NULL::text, delay_until_epoch_ms bigint DEFAULT NULL::bigint, application_name text DEFAULT NULL::text, object_name text DEFAULT NULL::text, object_id text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_workflow_id TEXT;
    v_serialized_inputs TEXT;
    v_owner_xid TEXT;
    v_recovery_attempts INT4 := 0;
    v_priority INT4;
    v_status TEXT;
BEGIN
    -- Validate required parameters
    IF workflow_name IS NULL OR workflow_name = '' THEN
        RAISE EXCEPTION 'Workflow name cannot be null or empty';
    END IF;
    IF queue_name IS NULL OR queue_name = '' THEN
        RAISE EXCEPTION 'Queue name cannot be null or empty';
    END IF;
    IF named_args IS NOT NULL AND jsonb_typeof(named_args::jsonb) != 'object' THEN
        RAISE EXCEPTION 'Named args must be a JSON object';
    END IF;
    IF workflow_id IS NOT NULL AND workflow_id = '' THEN
        RAISE EXCEPTION 'Workflow ID cannot be an empty string if provided.';
    END IF;
    IF delay_until_epoch_ms IS NOT NULL AND delay_until_epoch_ms < 0 THEN
        RAISE EXCEPTION 'delay_until_epoch_ms must be >= 0';
    END IF;
    IF (object_name IS NULL) != (object_id IS NULL) THEN
        RAISE EXCEPTION 'object_name and object_id must be given together';
    END IF;
    IF object_name = '' OR object_id = '' THEN
        RAISE EXCEPTION 'object_name and object_id cannot be empty strings';
    END IF;
    IF object_name IS NOT NULL AND (class_name IS NOT NULL OR config_name IS NOT NULL) THEN
        RAISE EXCEPTION 'object_name and object_id cannot be combined with class_name or config_name';
    END IF;
    v_workflow_id := COALESCE(workflow_id, gen_random_uuid()::TEXT);
    v_owner_xid := gen_random_uuid()::TEXT;
    v_priority := COALESCE(priority, 0);
    v_serialized_inputs := json_build_object(
        'positionalArgs', positional_args,
        'namedArgs', named_args
    )::TEXT;
    v_status := CASE WHEN delay_until_epoch_ms IS NULL THEN 'ENQUEUED' ELSE 'DELAYED' END;
    INSERT INTO "skills_checkpoints".workflow_status (
        workflow_uuid, status,
        name, class_name, config_name,
        queue_name, deduplication_id, priority, queue_partition_key,
        application_version,
        recovery_attempts,
        workflow_timeout_ms, workflow_deadline_epoch_ms,
        parent_workflow_id, owner_xid, serialization,
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    ) VALUES (
        v_workflow_id, v_status,
        workflow_name, class_name, config_name,
        queue_name, deduplication_id, v_priority, queue_partition_key,
        app_version,
        v_recovery_attempts,
        timeout_ms, deadline_epoch_ms,
        NULL, v_owner_xid, 'portable_json',
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    )
    ON CONFLICT (workflow_uuid)
    DO UPDATE SET
        updated_at = EXCLUDED.updated_at;
    INSERT INTO "skills_checkpoints".workflow_input (
        workflow_uuid, inputs
    ) VALUES (
        v_workflow_id, v_serialized_inputs
    )
    ON CONFLICT (workflow_uuid) DO NOTHING;
    RETURN v_workflow_id;
EXCEPTION
    WHEN unique_violation THEN
        RAISE EXCEPTION 'DBOS queue duplicated'
            USING DETAIL = format('Workflow %s with queue %s and deduplication ID %s already exists', v_workflow_id, queue_name, deduplication_id),
                ERRCODE = 'unique_violation';
END;
$$;
CREATE FUNCTION skills_checkpoints.send_message(destination_id text, message json, topic text DEFAULT NULL::text, message_id text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_topic TEXT := COALESCE(topic, '__null__topic__');
    v_message_id TEXT := COALESCE(message_id, gen_random_uuid()::TEXT);
BEGIN
    INSERT INTO "skills_checkpoints".notifications (
        destination_uuid, topic, message, message_uuid, serialization
    ) VALUES (
        destination_id, v_topic, message, v_message_id, 'portable_json'
    )
    ON CONFLICT (message_uuid) DO NOTHING;
    UPDATE "skills_checkpoints".workflow_status
    -- Status is tested in SET, not WHERE, so the planner cannot scan idx_workflow_status_suspended.
    SET delay_until_epoch_ms = CASE WHEN status = 'SUSPENDED' THEN 0 ELSE delay_until_epoch_ms END
    WHERE workflow_uuid = destination_id
        AND suspend_key = v_topic;
EXCEPTION
    WHEN foreign_key_violation THEN
        RAISE EXCEPTION 'DBOS non-existent workflow'
            USING DETAIL = format('Destination workflow %s does not exist', destination_id),
                ERRCODE = 'foreign_key_violation';
END;
$$;
CREATE TABLE public.skills_approvals (
    id text NOT NULL,
    caller text NOT NULL,
    skill text NOT NULL,
    version text NOT NULL,
    fingerprint text NOT NULL,
    arguments text NOT NULL,
    reason text NOT NULL,
    state text NOT NULL,
    spent_by text,
    at double precision NOT NULL,
    ttl double precision,
    expires double precision
);
CREATE TABLE public.skills_audit (
    id text NOT NULL,
    at double precision NOT NULL,
    event text NOT NULL,
    caller text NOT NULL,
    skill text NOT NULL,
    version text,
    fingerprint text,
    outcome text NOT NULL,
    applied text,
    request_id text,
    approval_id text,
    duration_ms double precision,
    note text,
    owner bigint
);
CREATE TABLE public.skills_keys (
    caller text NOT NULL,
    key text NOT NULL,
    skill text NOT NULL,
    version text NOT NULL,
    fingerprint text NOT NULL,
    state text NOT NULL,
    applied text NOT NULL,
    result bytea,
    call text NOT NULL,
    owner bigint NOT NULL,
    at double precision NOT NULL,
    until double precision NOT NULL,
    ttl double precision,
    expires double precision
);
CREATE TABLE public.skills_locks (
    name text NOT NULL,
    call text NOT NULL,
    owner bigint NOT NULL,
    until double precision NOT NULL
);
CREATE TABLE public.skills_runs (
    id text NOT NULL,
    uid text NOT NULL,
    workflow text NOT NULL,
    version text NOT NULL,
    caller text NOT NULL,
    fingerprint text NOT NULL,
    owed text,
    status text NOT NULL,
    wish text,
    stint integer NOT NULL,
    void integer NOT NULL,
    owner bigint,
    lease double precision NOT NULL,
    approval text,
    at double precision NOT NULL,
    updated double precision NOT NULL,
    steps text,
    settled text,
    ending text,
    origin text NOT NULL
);
CREATE TABLE public.skills_store (
    version integer NOT NULL,
    fingerprint_key bytea NOT NULL
);
CREATE TABLE public.skills_switches (
    pattern text NOT NULL
);
CREATE TABLE skills_checkpoints.application_versions (
    version_id text NOT NULL,
    version_name text NOT NULL,
    version_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text
);
CREATE TABLE skills_checkpoints.dbos_migrations (
    version bigint NOT NULL
);
CREATE TABLE skills_checkpoints.durable_object_state (
    application_name text NOT NULL,
    object_name text NOT NULL,
    object_id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE skills_checkpoints.event_dispatch_kv (
    service_name text NOT NULL,
    workflow_fn_name text NOT NULL,
    key text NOT NULL,
    value text,
    update_seq numeric(38,0),
    update_time numeric(38,15)
);
CREATE TABLE skills_checkpoints.external_objects (
    object_key text NOT NULL,
    store_id text NOT NULL,
    workflow_uuid text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE skills_checkpoints.notifications (
    message_uuid text DEFAULT gen_random_uuid() NOT NULL,
    destination_uuid text NOT NULL,
    topic text,
    message text NOT NULL,
    created_at_epoch_ms bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    serialization text,
    consumed boolean DEFAULT false NOT NULL,
    consumed_by_function_id integer
);
CREATE TABLE skills_checkpoints.operation_outputs (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    function_name text DEFAULT ''::text NOT NULL,
    output text,
    error text,
    child_workflow_id text,
    started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint,
    serialization text,
    application_name text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE skills_checkpoints.queues (
    queue_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    name text NOT NULL,
    concurrency integer,
    worker_concurrency integer,
    rate_limit_max integer,
    rate_limit_period_sec double precision,
    priority_enabled boolean DEFAULT false NOT NULL,
    partition_queue boolean DEFAULT false NOT NULL,
    polling_interval_sec double precision DEFAULT 1.0 NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit_max integer,
    partition_rate_limit_period_sec double precision
);
CREATE TABLE skills_checkpoints.streams (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    "offset" integer NOT NULL,
    function_id integer DEFAULT 0 NOT NULL,
    serialization text
);
CREATE TABLE skills_checkpoints.workflow_events (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE skills_checkpoints.workflow_events_history (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE skills_checkpoints.workflow_input (
    workflow_uuid text NOT NULL,
    inputs text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE skills_checkpoints.workflow_output (
    workflow_uuid text NOT NULL,
    output text,
    error text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE skills_checkpoints.workflow_schedules (
    schedule_id text NOT NULL,
    schedule_name text NOT NULL,
    workflow_name text NOT NULL,
    workflow_class_name text,
    schedule text NOT NULL,
    status text DEFAULT 'ACTIVE'::text NOT NULL,
    context text NOT NULL,
    last_fired_at text,
    automatic_backfill boolean DEFAULT false NOT NULL,
    cron_timezone text,
    queue_name text,
    application_name text,
    object_name text,
    object_id text,
    queue_partition_key text
);
CREATE TABLE skills_checkpoints.workflow_status (
    workflow_uuid text NOT NULL,
    status text,
    name text,
    authenticated_user text,
    assumed_role text,
    authenticated_roles text,
    request text,
    output text,
    error text,
    executor_id text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    application_version text,
    application_id text,
    class_name character varying(255) DEFAULT NULL::character varying,
    config_name character varying(255) DEFAULT NULL::character varying,
    recovery_attempts bigint DEFAULT 0,
    queue_name text,
    workflow_timeout_ms bigint,
    workflow_deadline_epoch_ms bigint,
    inputs text,
    started_at_epoch_ms bigint,
    deduplication_id text,
    priority integer DEFAULT 0 NOT NULL,
    queue_partition_key text,
    forked_from text,
    owner_xid text,
    parent_workflow_id text,
    serialization text,
    delay_until_epoch_ms bigint,
    was_forked_from boolean DEFAULT false NOT NULL,
    rate_limited boolean DEFAULT false NOT NULL,
    completed_at bigint,
    attributes jsonb,
    schedule_name text,
    debounce_deadline_epoch_ms bigint,
    is_debounced boolean DEFAULT false NOT NULL,
    application_name text,
    creator_xid text,
    suspend_key text,
    archive_pending boolean,
    result_waiter_ids text[],
    object_name text,
    object_id text
);
INSERT INTO public.skills_approvals VALUES ('c9641ac3e599', 'local', 'shop.delist', '1.0.0', 'f76fa45e2920fd7fccfd289a0e94fd0b', '{"item": "pending"}', 'This skill is destructive.', 'pending', NULL, 1798868232.5200648, 3600, 1798871832.5200648);
INSERT INTO public.skills_approvals VALUES ('cfa528bf37cf', 'local', 'shop.delist', '1.0.0', '9e46d02129d7de569ca12e6d68deb23f', '{"item": "approved"}', 'This skill is destructive.', 'approved', NULL, 1798868234.3393142, 3600, 1798871835.880619);
INSERT INTO public.skills_approvals VALUES ('d40500da8318', 'local', 'shop.delist', '1.0.0', '505f7c47f07a3c2f3b89065831057d28', '{"item": "denied"}', 'This skill is destructive.', 'denied', NULL, 1798868237.3096828, 3600, 1798871838.5264764);
INSERT INTO public.skills_approvals VALUES ('98948993a314', 'local', 'shop.delist', '1.0.0', '8b0214d763fd3862854aef208631a8ff', '{"item": "soap"}', 'This skill is destructive.', 'pending', NULL, 1798868248.1814332, 604800, 1799473048.1814332);
INSERT INTO public.skills_audit VALUES ('18f6dd1f8b751bac038c5efb', 1798868228.3293862, 'call', 'local', 'shop.order', '1.0.0', '7aa0882fb8b781bf9e9a91e737ceca00', 'ok', 'yes', '4564f728076d123c-1', NULL, 424.205, NULL, 1826946159131225763);
INSERT INTO public.skills_audit VALUES ('18f6dd2005722e9e072b6336', 1798868230.453428, 'call', 'local', 'shop.order', '1.0.0', '3b337a738023a4ed327d24bf7935fcbe', 'running', 'unknown', 'bb303054af981d23-1', NULL, 29750.7619980006, NULL, 1612078036113015601);
INSERT INTO public.skills_audit VALUES ('18f6dd206cf05dcfd6cbe4d1', 1798868232.171485, 'call', 'local', 'shop.delist', '1.0.0', 'f76fa45e2920fd7fccfd289a0e94fd0b', 'approval_required', 'no', 'cef8825832b4dab6-1', 'c9641ac3e599', 381.655, NULL, 1961988795216989795);
INSERT INTO public.skills_audit VALUES ('18f6dd20d9290c5b68121768', 1798868234.0605178, 'call', 'local', 'shop.delist', '1.0.0', '9e46d02129d7de569ca12e6d68deb23f', 'approval_required', 'no', '6d4cdb40415d32e1-1', 'cfa528bf37cf', 310.396, NULL, 3267664012420723724);
INSERT INTO public.skills_audit VALUES ('18f6dd2135d300d9655a6252', 1798868235.880619, 'approval', 'operator:operator', 'shop.delist', '1.0.0', '9e46d02129d7de569ca12e6d68deb23f', 'approved', NULL, NULL, 'cfa528bf37cf', NULL, 'asked by local', 8073301518862649200);
INSERT INTO public.skills_audit VALUES ('18f6dd218a8780c54c413ab0', 1798868237.129944, 'call', 'local', 'shop.delist', '1.0.0', '505f7c47f07a3c2f3b89065831057d28', 'approval_required', 'no', 'f1d455523e1d6660-1', 'd40500da8318', 195.039, NULL, 7541213161011058478);
INSERT INTO public.skills_audit VALUES ('18f6dd21d33e19e62ebc51ac', 1798868238.5264764, 'approval', 'operator:operator', 'shop.delist', '1.0.0', '505f7c47f07a3c2f3b89065831057d28', 'denied', NULL, NULL, 'd40500da8318', NULL, 'asked by local', 7852985101179131542);
INSERT INTO public.skills_audit VALUES ('18f6dd2251e9017e8a7436f1', 1798868240.6535177, 'call', 'local', 'shop.order', '1.0.0', '765ffd7db89cbb97cc7cdd23a938c875', 'ok', 'yes', '6bafbd0468d0171f-1', NULL, 28.242, NULL, 6488621360621494592);
INSERT INTO public.skills_audit VALUES ('18f6dd2251eedce59460a732', 1798868240.6542602, 'call', 'local', 'shop.order', '1.0.0', '70fb0c8e95d7ff8112c1118503b7fb4e', 'ok', 'yes', '6bafbd0468d0171f-1', NULL, 29.542, NULL, 6488621360621494592);
INSERT INTO public.skills_audit VALUES ('18f6dd225431d4a731f59300', 1798868240.6921768, 'call', 'local', 'shop.order', '1.0.0', 'a97b47a624ef84f5e63329d13a95b3e9', 'ok', 'yes', '6bafbd0468d0171f-1', NULL, 4.008, NULL, 6488621360621494592);
INSERT INTO public.skills_audit VALUES ('18f6dd221c3ddeb7c68ddb36', 1798868239.7294817, 'call', 'local', 'workflow.restock', '1.0.0', 'e19d0175a33d5c76c69014739fc4950a', 'ok', 'yes', '6bafbd0468d0171f-1', NULL, 972.455, NULL, 6488621360621494592);
INSERT INTO public.skills_audit VALUES ('18f6dd22a64230c19db1ba67', 1798868242.0551915, 'call', 'local', 'workflow.restock', '1.0.0', 'e19d0175a33d5c76c69014739fc4950a', 'running', 'unknown', '263a45fabd1b8275-1', NULL, 3599987.382174, NULL, 7418179458554638739);
INSERT INTO public.skills_audit VALUES ('18f6dd22cc0d480afbf84309', 1798868242.7028096, 'call', 'local', 'shop.order', '1.0.0', '765ffd7db89cbb97cc7cdd23a938c875', 'ok', 'yes', '263a45fabd1b8275-1', NULL, 19.199, NULL, 7418179458554638739);
INSERT INTO public.skills_audit VALUES ('18f6dd22cc3c3cb7c874c382', 1798868242.7060926, 'call', 'local', 'shop.order', '1.0.0', '70fb0c8e95d7ff8112c1118503b7fb4e', 'ok', 'yes', '263a45fabd1b8275-1', NULL, 20.221, NULL, 7418179458554638739);
INSERT INTO public.skills_audit VALUES ('18f6dd2326d5829663392522', 1798868244.218502, 'call', 'local', 'workflow.restock', '1.0.0', 'c5509f695e21d274ca8a6b39231edbfa', 'running', 'unknown', '691969bd1bbddc0c-1', NULL, 3599999.392976999, NULL, 1995094306949990235);
INSERT INTO public.skills_audit VALUES ('18f6dd2354faa52782625a3a', 1798868245.0000467, 'call', 'local', 'shop.order', '1.0.0', '765ffd7db89cbb97cc7cdd23a938c875', 'ok', 'yes', '691969bd1bbddc0c-1', NULL, 17.769, NULL, 1995094306949990235);
INSERT INTO public.skills_audit VALUES ('18f6dd235536b54d92a34d7f', 1798868245.0042434, 'call', 'local', 'shop.order', '1.0.0', '70fb0c8e95d7ff8112c1118503b7fb4e', 'ok', 'yes', '691969bd1bbddc0c-1', NULL, 15.109, NULL, 1995094306949990235);
INSERT INTO public.skills_audit VALUES ('18f6dd239544911f1ab57b01', 1798868246.0638783, 'call', 'local', 'workflow.restock', '1.0.0', 'e19d0175a33d5c76c69014739fc4950a', 'running', 'unknown', '5173a1c16e4dba7f-1', NULL, 3599985.9066580012, NULL, 1144325465911204727);
INSERT INTO public.skills_audit VALUES ('18f6dd23af81a734daee9c77', 1798868246.5191283, 'call', 'local', 'shop.order', '1.0.0', '70fb0c8e95d7ff8112c1118503b7fb4e', 'ok', 'yes', '5173a1c16e4dba7f-1', NULL, 10.532, NULL, 1144325465911204727);
INSERT INTO public.skills_audit VALUES ('18f6dd23af7bc635d67ef897', 1798868246.5183396, 'call', 'local', 'shop.order', '1.0.0', '765ffd7db89cbb97cc7cdd23a938c875', 'ok', 'yes', '5173a1c16e4dba7f-1', NULL, 12.38, NULL, 1144325465911204727);
INSERT INTO public.skills_audit VALUES ('18f6dd23b100dd8b9ded72a7', 1798868246.544157, 'call', 'local', 'shop.order', '1.0.0', 'a97b47a624ef84f5e63329d13a95b3e9', 'running', 'unknown', '5173a1c16e4dba7f-1', NULL, 29995.367289999194, NULL, 1144325465911204727);
INSERT INTO public.skills_audit VALUES ('18f6dd240f458a8a60a8f2e3', 1798868248.1255972, 'call', 'local', 'shop.refund', '1.0.0', 'e2e3333786e56e735f00e7e71ad46d5e', 'ok', 'yes', '6691c18fb457f4b7-1', NULL, 42.746, NULL, 6703676842882220664);
INSERT INTO public.skills_audit VALUES ('18f6dd2411dd63f1db671de7', 1798868248.1691976, 'call', 'local', 'shop.delist', '1.0.0', '8b0214d763fd3862854aef208631a8ff', 'approval_required', 'no', '6691c18fb457f4b7-1', '98948993a314', 23.534, NULL, 6703676842882220664);
INSERT INTO public.skills_audit VALUES ('18f6dd23f7fa4f3cb040c519', 1798868247.732887, 'call', 'local', 'workflow.retire', '1.0.0', 'bdde98f43649aef8a1dfd81d93fa6c14', 'approval_required', 'yes', '6691c18fb457f4b7-1', '98948993a314', 501.76, NULL, 6703676842882220664);
INSERT INTO public.skills_audit VALUES ('18f6dd2465f68a2816f110f3', 1798868249.5651937, 'call', 'local', 'workflow.retire', '1.0.0', 'f3d8f9dd330fa05acfdf5ef8ae397431', 'run.stopped', 'no', 'c31f1621f85db63f-1', NULL, 24.351, NULL, 5019511595982982745);
INSERT INTO public.skills_audit VALUES ('18f6dd24974a0364005c64fd', 1798868250.4043896, 'disable', 'operator:operator', 'shop.greet@2', NULL, NULL, 'ok', NULL, NULL, NULL, NULL, NULL, 3120785075873184814);
INSERT INTO public.skills_keys VALUES ('local', 'used', 'shop.order', '1.0.0', '7aa0882fb8b781bf9e9a91e737ceca00', 'done', 'yes', '\x226f72646572207468c3a920e88cb622', '18f6dd1f8b751bac038c5efb', 1826946159131225763, 1798868228.7354171, 1798868258.4992921, 86400, 1798954628.765014);
INSERT INTO public.skills_keys VALUES ('local', 'lost', 'shop.order', '1.0.0', '3b337a738023a4ed327d24bf7935fcbe', 'running', 'unknown', NULL, '18f6dd2005722e9e072b6336', 1612078036113015601, 1798868230.7852242, 1798868260.5509493, 86400, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:done:orders[0]', 'shop.order', '1.0.0', '765ffd7db89cbb97cc7cdd23a938c875', 'done', 'yes', '\x226f726465722074656122', '18f6dd2251e9017e8a7436f1', 6488621360621494592, 1798868240.6556258, 1798868270.6535163, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:done:orders[1]', 'shop.order', '1.0.0', '70fb0c8e95d7ff8112c1118503b7fb4e', 'done', 'yes', '\x226f72646572206a616d22', '18f6dd2251eedce59460a732', 6488621360621494592, 1798868240.6556258, 1798868270.6542585, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:done:last', 'shop.order', '1.0.0', 'a97b47a624ef84f5e63329d13a95b3e9', 'done', 'yes', '\x226f7264657220626f7822', '18f6dd225431d4a731f59300', 6488621360621494592, 1798868240.6929042, 1798868270.6921759, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:killed:orders[0]', 'shop.order', '1.0.0', '765ffd7db89cbb97cc7cdd23a938c875', 'done', 'yes', '\x226f726465722074656122', '18f6dd22cc0d480afbf84309', 7418179458554638739, 1798868242.7047732, 1798868272.7028077, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:killed:orders[1]', 'shop.order', '1.0.0', '70fb0c8e95d7ff8112c1118503b7fb4e', 'done', 'yes', '\x226f72646572206a616d22', '18f6dd22cc3c3cb7c874c382', 7418179458554638739, 1798868242.7109754, 1798868272.7060905, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:doomed:orders[0]', 'shop.order', '1.0.0', '765ffd7db89cbb97cc7cdd23a938c875', 'done', 'yes', '\x226f726465722074656122', '18f6dd2354faa52782625a3a', 1995094306949990235, 1798868245.004995, 1798868275.0000446, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:doomed:orders[1]', 'shop.order', '1.0.0', '70fb0c8e95d7ff8112c1118503b7fb4e', 'done', 'yes', '\x226f72646572206a616d22', '18f6dd235536b54d92a34d7f', 1995094306949990235, 1798868245.0096865, 1798868275.0042415, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:unknown:orders[1]', 'shop.order', '1.0.0', '70fb0c8e95d7ff8112c1118503b7fb4e', 'done', 'yes', '\x226f72646572206a616d22', '18f6dd23af81a734daee9c77', 1144325465911204727, 1798868246.5200768, 1798868276.5191267, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:unknown:orders[0]', 'shop.order', '1.0.0', '765ffd7db89cbb97cc7cdd23a938c875', 'done', 'yes', '\x226f726465722074656122', '18f6dd23af7bc635d67ef897', 1144325465911204727, 1798868246.5200768, 1798868276.5183372, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:unknown:last', 'shop.order', '1.0.0', 'a97b47a624ef84f5e63329d13a95b3e9', 'running', 'unknown', NULL, '18f6dd23b100dd8b9ded72a7', 1144325465911204727, 1798868246.5455108, 1798868276.544155, NULL, NULL);
INSERT INTO public.skills_keys VALUES ('local', 'run:waiting:refund', 'shop.refund', '1.0.0', 'e2e3333786e56e735f00e7e71ad46d5e', 'done', 'yes', '\x22726566756e6420736f617022', '18f6dd240f458a8a60a8f2e3', 6703676842882220664, 1798868248.133819, 1798868278.125595, NULL, NULL);
INSERT INTO public.skills_locks VALUES ('db26ad6d79884e4f2083efcb15e6d481', '18f6dd2005722e9e072b6336', 1612078036113015601, 1798868260.5509496);
INSERT INTO public.skills_locks VALUES ('7e8397943025ccd05d15db739733aef0', '18f6dd23b100dd8b9ded72a7', 1144325465911204727, 1798868276.544155);
INSERT INTO public.skills_runs VALUES ('done', '5e7ad8b026988207b1352b8d', 'workflow.restock', '1.0.0', 'local', 'b30b38493d865174305afc356e5a281c9f387c25b0d3dbd1543279b37313841d', NULL, 'done', NULL, 1, 0, 6488621360621494592, 1798868240.6966016, NULL, 1798868239.762007, 1798868240.6966016, '{"price": "done", "orders": "done", "pause": "done", "last": "done"}', NULL, '["done","yes",{"price":"stored","orders":["order tea","order jam"]},null]', '{"format":1,"file":"restock.yaml","workflow":{"format":1,"name":"restock","inputs":{"items":{"type":"array","items":{"type":"string"}},"last":{"type":"string","default":"box"}},"steps":{"price":{"skill":"shop.quote@1","with":{"item":"basket"}},"orders":{"skill":"shop.order@1","needs":["price"],"each":"${{ inputs.items }}","with":{"item":"${{ item }}"},"undo":{"skill":"shop.refund","with":{"item":"${{ item }}"}}},"pause":{"skill":"shop.quote","needs":["orders"],"with":{"item":"postage"}},"last":{"skill":"shop.order","needs":["pause"],"with":{"item":"${{ inputs.last }}"}}},"output":{"price":"${{ steps.price }}","orders":"${{ steps.orders }}"}},"pins":{"shop.quote@1":"shop.quote@1","shop.order@1":"shop.order@1","shop.refund":"shop.refund@1","shop.quote":"shop.quote@1","shop.order":"shop.order@1"},"inputs":{"items":["tea","jam"],"last":"box"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"6bafbd0468d0171f-1"}');
INSERT INTO public.skills_runs VALUES ('killed', 'db3b1b3457540f14dd9a52f1', 'workflow.restock', '1.0.0', 'local', 'b30b38493d865174305afc356e5a281c9f387c25b0d3dbd1543279b37313841d', NULL, 'running', NULL, 1, 0, 7418179458554638739, 1798868272.6775055, NULL, 1798868242.072263, 1798868242.6775055, '{"price": "running"}', NULL, NULL, '{"format":1,"file":"restock.yaml","workflow":{"format":1,"name":"restock","inputs":{"items":{"type":"array","items":{"type":"string"}},"last":{"type":"string","default":"box"}},"steps":{"price":{"skill":"shop.quote@1","with":{"item":"basket"}},"orders":{"skill":"shop.order@1","needs":["price"],"each":"${{ inputs.items }}","with":{"item":"${{ item }}"},"undo":{"skill":"shop.refund","with":{"item":"${{ item }}"}}},"pause":{"skill":"shop.quote","needs":["orders"],"with":{"item":"postage"}},"last":{"skill":"shop.order","needs":["pause"],"with":{"item":"${{ inputs.last }}"}}},"output":{"price":"${{ steps.price }}","orders":"${{ steps.orders }}"}},"pins":{"shop.quote@1":"shop.quote@1","shop.order@1":"shop.order@1","shop.refund":"shop.refund@1","shop.quote":"shop.quote@1","shop.order":"shop.order@1"},"inputs":{"items":["tea","jam"],"last":"box"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"263a45fabd1b8275-1"}');
INSERT INTO public.skills_runs VALUES ('doomed', '6f5e994348da48419b441f37', 'workflow.restock', '1.0.0', 'local', '36fcccb53ec374e9e4563998b1590db3281b6ee0864c6005c38ed3a19ba0d466', NULL, 'running', NULL, 1, 0, 1995094306949990235, 1798868274.7840822, NULL, 1798868244.2335677, 1798868244.7840822, '{}', NULL, NULL, '{"format":1,"file":"restock.yaml","workflow":{"format":1,"name":"restock","inputs":{"items":{"type":"array","items":{"type":"string"}},"last":{"type":"string","default":"box"}},"steps":{"price":{"skill":"shop.quote@1","with":{"item":"basket"}},"orders":{"skill":"shop.order@1","needs":["price"],"each":"${{ inputs.items }}","with":{"item":"${{ item }}"},"undo":{"skill":"shop.refund","with":{"item":"${{ item }}"}}},"pause":{"skill":"shop.quote","needs":["orders"],"with":{"item":"postage"}},"last":{"skill":"shop.order","needs":["pause"],"with":{"item":"${{ inputs.last }}"}}},"output":{"price":"${{ steps.price }}","orders":"${{ steps.orders }}"}},"pins":{"shop.quote@1":"shop.quote@1","shop.order@1":"shop.order@1","shop.refund":"shop.refund@1","shop.quote":"shop.quote@1","shop.order":"shop.order@1"},"inputs":{"items":["tea","jam"],"last":"caviar"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"691969bd1bbddc0c-1"}');
INSERT INTO public.skills_runs VALUES ('unknown', '3d98ba022fae51ba1a74e5d1', 'workflow.restock', '1.0.0', 'local', 'b30b38493d865174305afc356e5a281c9f387c25b0d3dbd1543279b37313841d', NULL, 'running', NULL, 1, 0, 1144325465911204727, 1798868276.3687665, NULL, 1798868246.0875, 1798868246.3687665, '{}', NULL, NULL, '{"format":1,"file":"restock.yaml","workflow":{"format":1,"name":"restock","inputs":{"items":{"type":"array","items":{"type":"string"}},"last":{"type":"string","default":"box"}},"steps":{"price":{"skill":"shop.quote@1","with":{"item":"basket"}},"orders":{"skill":"shop.order@1","needs":["price"],"each":"${{ inputs.items }}","with":{"item":"${{ item }}"},"undo":{"skill":"shop.refund","with":{"item":"${{ item }}"}}},"pause":{"skill":"shop.quote","needs":["orders"],"with":{"item":"postage"}},"last":{"skill":"shop.order","needs":["pause"],"with":{"item":"${{ inputs.last }}"}}},"output":{"price":"${{ steps.price }}","orders":"${{ steps.orders }}"}},"pins":{"shop.quote@1":"shop.quote@1","shop.order@1":"shop.order@1","shop.refund":"shop.refund@1","shop.quote":"shop.quote@1","shop.order":"shop.order@1"},"inputs":{"items":["tea","jam"],"last":"box"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"5173a1c16e4dba7f-1"}');
INSERT INTO public.skills_runs VALUES ('waiting', '169209c98bb85339deca9949', 'workflow.retire', '1.0.0', 'local', '68d4bfb114969b77f45aaae23df747f8268a76113f45560e22605a38b808feaf', NULL, 'waiting', NULL, 1, 0, 6703676842882220664, 1798868248.2295718, '98948993a314', 1798868247.7392468, 1798868248.2295718, '{"refund": "done", "delist": "waiting"}', NULL, '["waiting","yes",null,{"code":"approval_required","message":"The run waiting waits at step delist. A person must approve that, with `skills approvals approve 98948993a314`. A worker then continues the run; so does `skills runs resume waiting`, or repeating this call.","retryable":false,"details":{"run_id":"waiting","step":"delist","approval_id":"98948993a314","approval_ids":["98948993a314"]}}]', '{"format":1,"file":"retire.yaml","workflow":{"name":"retire","inputs":{"item":"string"},"steps":{"refund":{"skill":"shop.refund","with":{"item":"${{ inputs.item }}"}},"delist":{"skill":"shop.delist","needs":["refund"],"with":{"item":"${{ inputs.item }}"}}},"output":"${{ steps.delist }}"},"pins":{"shop.refund":"shop.refund@1","shop.delist":"shop.delist@1"},"inputs":{"item":"soap"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"6691c18fb457f4b7-1"}');
INSERT INTO public.skills_runs VALUES ('queued', '39af2b670d2b476bdefe0b86', 'workflow.retire', '1.0.0', 'local', '25707343121a96d46a48cab966f9b84db43e7cb599a8ac9cd11d8ae697e64073', NULL, 'queued', NULL, 0, 0, NULL, 1798868249.5859244, NULL, 1798868249.5859244, 1798868249.5859244, NULL, NULL, NULL, '{"format":1,"file":"retire.yaml","workflow":{"name":"retire","inputs":{"item":"string"},"steps":{"refund":{"skill":"shop.refund","with":{"item":"${{ inputs.item }}"}},"delist":{"skill":"shop.delist","needs":["refund"],"with":{"item":"${{ inputs.item }}"}}},"output":"${{ steps.delist }}"},"pins":{"shop.refund":"shop.refund@1","shop.delist":"shop.delist@1"},"inputs":{"item":"salt"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"c31f1621f85db63f-1"}');
INSERT INTO public.skills_store VALUES (1, '\x21e9e2f082f84768fccc6ff457d4a9d88c2d892a53b6729471ff2965d8730ced');
INSERT INTO public.skills_switches VALUES ('shop.greet@2');
INSERT INTO skills_checkpoints.application_versions VALUES ('14074bcd-015f-47d1-ab17-60a0783080c7', '1', 1798868240555, 1798868240555, 'skills');
INSERT INTO skills_checkpoints.dbos_migrations VALUES (142);
INSERT INTO skills_checkpoints.operation_outputs VALUES ('5e7ad8b026988207b1352b8d-1', 1, 'skills.checkpoints', 'null', NULL, NULL, 1798868240633, 1798868240704, 'custom_serializer', 'skills', 1798868240711);
INSERT INTO skills_checkpoints.operation_outputs VALUES ('169209c98bb85339deca9949-1', 1, 'skills.checkpoints', 'null', NULL, NULL, 1798868248161, 1798868248208, 'custom_serializer', 'skills', 1798868248213);
INSERT INTO skills_checkpoints.streams VALUES ('5e7ad8b026988207b1352b8d-1', 'calls', '"{\"price\":{\"value\":\"stored\",\"applied\":\"no\"}}"', 0, 1, 'custom_serializer');
INSERT INTO skills_checkpoints.streams VALUES ('5e7ad8b026988207b1352b8d-1', 'calls', '"{\"orders[0]\":{\"value\":\"order tea\",\"applied\":\"yes\"},\"orders[1]\":{\"value\":\"order jam\",\"applied\":\"yes\"},\"pause\":{\"value\":\"stored\",\"applied\":\"no\"}}"', 1, 1, 'custom_serializer');
INSERT INTO skills_checkpoints.streams VALUES ('5e7ad8b026988207b1352b8d-1', 'calls', '"{\"last\":{\"value\":\"order box\",\"applied\":\"yes\"}}"', 2, 1, 'custom_serializer');
INSERT INTO skills_checkpoints.streams VALUES ('db3b1b3457540f14dd9a52f1-1', 'calls', '"{\"price\":{\"value\":\"stored\",\"applied\":\"no\"}}"', 0, 1, 'custom_serializer');
INSERT INTO skills_checkpoints.streams VALUES ('6f5e994348da48419b441f37-1', 'calls', '"{\"price\":{\"value\":\"stored\",\"applied\":\"no\"}}"', 0, 1, 'custom_serializer');
INSERT INTO skills_checkpoints.streams VALUES ('3d98ba022fae51ba1a74e5d1-1', 'calls', '"{\"price\":{\"value\":\"stored\",\"applied\":\"no\"}}"', 0, 1, 'custom_serializer');
INSERT INTO skills_checkpoints.streams VALUES ('3d98ba022fae51ba1a74e5d1-1', 'calls', '"{\"orders[1]\":{\"value\":\"order jam\",\"applied\":\"yes\"},\"orders[0]\":{\"value\":\"order tea\",\"applied\":\"yes\"},\"pause\":{\"value\":\"stored\",\"applied\":\"no\"}}"', 1, 1, 'custom_serializer');
INSERT INTO skills_checkpoints.streams VALUES ('169209c98bb85339deca9949-1', 'calls', '"{\"refund\":{\"value\":\"refund soap\",\"applied\":\"yes\"}}"', 0, 1, 'custom_serializer');
INSERT INTO skills_checkpoints.workflow_input VALUES ('5e7ad8b026988207b1352b8d-1', '{"args": ["5e7ad8b026988207b1352b8d-1"], "kwargs": {}}', 1798868240633);
INSERT INTO skills_checkpoints.workflow_input VALUES ('db3b1b3457540f14dd9a52f1-1', '{"args": ["db3b1b3457540f14dd9a52f1-1"], "kwargs": {}}', 1798868242672);
INSERT INTO skills_checkpoints.workflow_input VALUES ('6f5e994348da48419b441f37-1', '{"args": ["6f5e994348da48419b441f37-1"], "kwargs": {}}', 1798868244962);
INSERT INTO skills_checkpoints.workflow_input VALUES ('3d98ba022fae51ba1a74e5d1-1', '{"args": ["3d98ba022fae51ba1a74e5d1-1"], "kwargs": {}}', 1798868246489);
INSERT INTO skills_checkpoints.workflow_input VALUES ('169209c98bb85339deca9949-1', '{"args": ["169209c98bb85339deca9949-1"], "kwargs": {}}', 1798868248158);
INSERT INTO skills_checkpoints.workflow_output VALUES ('5e7ad8b026988207b1352b8d-1', 'null', NULL, 1798868240719);
INSERT INTO skills_checkpoints.workflow_output VALUES ('169209c98bb85339deca9949-1', 'null', NULL, 1798868248221);
INSERT INTO skills_checkpoints.workflow_status VALUES ('5e7ad8b026988207b1352b8d-1', 'SUCCESS', 'skills.stint', NULL, NULL, NULL, NULL, NULL, NULL, 'e32e01a45e283831', 1798868240631, 1798868240719, '1', '', NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 'custom_serializer', NULL, false, false, 1798868240719, 'null', NULL, NULL, false, 'skills', 'be8242af-c736-4b0a-957c-f9efc45aa9c1', NULL, NULL, NULL, NULL, NULL);
INSERT INTO skills_checkpoints.workflow_status VALUES ('db3b1b3457540f14dd9a52f1-1', 'PENDING', 'skills.stint', NULL, NULL, NULL, NULL, NULL, NULL, '2dad97d2651b2961', 1798868242666, 1798868242666, '1', '', NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, '28f1b1e2-b111-4585-ac08-514acbdd47b0', NULL, 'custom_serializer', NULL, false, false, NULL, 'null', NULL, NULL, false, 'skills', '28f1b1e2-b111-4585-ac08-514acbdd47b0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO skills_checkpoints.workflow_status VALUES ('6f5e994348da48419b441f37-1', 'PENDING', 'skills.stint', NULL, NULL, NULL, NULL, NULL, NULL, '40f30e7dad8103b6', 1798868244958, 1798868244958, '1', '', NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, '90191cfc-da2b-471e-ad24-44f329292ebf', NULL, 'custom_serializer', NULL, false, false, NULL, 'null', NULL, NULL, false, 'skills', '90191cfc-da2b-471e-ad24-44f329292ebf', NULL, NULL, NULL, NULL, NULL);
INSERT INTO skills_checkpoints.workflow_status VALUES ('3d98ba022fae51ba1a74e5d1-1', 'PENDING', 'skills.stint', NULL, NULL, NULL, NULL, NULL, NULL, '4407a925a0ac1637', 1798868246486, 1798868246486, '1', '', NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, '41d23946-87b3-44d9-8408-39e907b9008d', NULL, 'custom_serializer', NULL, false, false, NULL, 'null', NULL, NULL, false, 'skills', '41d23946-87b3-44d9-8408-39e907b9008d', NULL, NULL, NULL, NULL, NULL);
INSERT INTO skills_checkpoints.workflow_status VALUES ('169209c98bb85339deca9949-1', 'SUCCESS', 'skills.stint', NULL, NULL, NULL, NULL, NULL, NULL, '07db7b65c968bfef', 1798868248146, 1798868248221, '1', '', NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 'custom_serializer', NULL, false, false, 1798868248221, 'null', NULL, NULL, false, 'skills', 'c133c33f-5358-4a6b-98e4-e5738facf38c', NULL, NULL, NULL, NULL, NULL);
ALTER TABLE ONLY public.skills_approvals
    ADD CONSTRAINT skills_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.skills_audit
    ADD CONSTRAINT skills_audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.skills_keys
    ADD CONSTRAINT skills_keys_pkey PRIMARY KEY (caller, key);
ALTER TABLE ONLY public.skills_locks
    ADD CONSTRAINT skills_locks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.skills_runs
    ADD CONSTRAINT skills_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.skills_switches
    ADD CONSTRAINT skills_switches_pkey PRIMARY KEY (pattern);
ALTER TABLE ONLY skills_checkpoints.application_versions
    ADD CONSTRAINT application_versions_pkey PRIMARY KEY (version_id);
ALTER TABLE ONLY skills_checkpoints.application_versions
    ADD CONSTRAINT application_versions_version_name_key UNIQUE (version_name);
ALTER TABLE ONLY skills_checkpoints.dbos_migrations
    ADD CONSTRAINT dbos_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY skills_checkpoints.durable_object_state
    ADD CONSTRAINT durable_object_state_pkey PRIMARY KEY (application_name, object_name, object_id, key);
ALTER TABLE ONLY skills_checkpoints.event_dispatch_kv
    ADD CONSTRAINT event_dispatch_kv_pkey PRIMARY KEY (service_name, workflow_fn_name, key);
ALTER TABLE ONLY skills_checkpoints.external_objects
    ADD CONSTRAINT external_objects_pkey PRIMARY KEY (store_id, object_key);
ALTER TABLE ONLY skills_checkpoints.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (message_uuid);
ALTER TABLE ONLY skills_checkpoints.operation_outputs
    ADD CONSTRAINT operation_outputs_pkey PRIMARY KEY (workflow_uuid, function_id);
ALTER TABLE ONLY skills_checkpoints.queues
    ADD CONSTRAINT queues_name_key UNIQUE (name);
ALTER TABLE ONLY skills_checkpoints.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (queue_id);
ALTER TABLE ONLY skills_checkpoints.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (workflow_uuid, key, "offset");
ALTER TABLE ONLY skills_checkpoints.workflow_events_history
    ADD CONSTRAINT workflow_events_history_pkey PRIMARY KEY (workflow_uuid, function_id, key);
ALTER TABLE ONLY skills_checkpoints.workflow_events
    ADD CONSTRAINT workflow_events_pkey PRIMARY KEY (workflow_uuid, key);
ALTER TABLE ONLY skills_checkpoints.workflow_input
    ADD CONSTRAINT workflow_input_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY skills_checkpoints.workflow_output
    ADD CONSTRAINT workflow_output_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY skills_checkpoints.workflow_schedules
    ADD CONSTRAINT workflow_schedules_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY skills_checkpoints.workflow_schedules
    ADD CONSTRAINT workflow_schedules_schedule_name_key UNIQUE (schedule_name);
ALTER TABLE ONLY skills_checkpoints.workflow_status
    ADD CONSTRAINT workflow_status_pkey PRIMARY KEY (workflow_uuid);
CREATE INDEX ix_skills_approvals_expires ON public.skills_approvals USING btree (expires);
CREATE INDEX ix_skills_keys_expires ON public.skills_keys USING btree (expires);
CREATE INDEX ix_skills_runs_at ON public.skills_runs USING btree (at);
CREATE INDEX ix_skills_runs_owed ON public.skills_runs USING btree (owed);
CREATE INDEX ix_skills_runs_status ON public.skills_runs USING btree (status);
CREATE INDEX skills_approvals_by_call ON public.skills_approvals USING btree (caller, fingerprint);
CREATE INDEX skills_audit_in_doubt ON public.skills_audit USING btree (fingerprint) WHERE (applied = 'unknown'::text);
CREATE INDEX idx_application_versions_owner_timestamp ON skills_checkpoints.application_versions USING btree (application_name, version_timestamp DESC);
CREATE INDEX idx_application_versions_timestamp ON skills_checkpoints.application_versions USING btree (version_timestamp DESC);
CREATE INDEX idx_external_objects_store_created_at ON skills_checkpoints.external_objects USING btree (store_id, created_at);
CREATE INDEX idx_operation_outputs_completed_at_function_name_v2 ON skills_checkpoints.operation_outputs USING btree (completed_at_epoch_ms, function_name) INCLUDE (application_name);
CREATE INDEX idx_operation_outputs_retention ON skills_checkpoints.operation_outputs USING btree (retention_timestamp);
CREATE INDEX idx_workflow_input_retention ON skills_checkpoints.workflow_input USING btree (retention_timestamp);
CREATE INDEX idx_workflow_output_retention ON skills_checkpoints.workflow_output USING btree (retention_timestamp);
CREATE INDEX idx_workflow_status_archive_pending ON skills_checkpoints.workflow_status USING btree (application_name, completed_at, workflow_uuid) WHERE (archive_pending IS TRUE);
CREATE INDEX idx_workflow_status_attributes ON skills_checkpoints.workflow_status USING gin (attributes) WHERE (attributes IS NOT NULL);
CREATE INDEX idx_workflow_status_completed_at ON skills_checkpoints.workflow_status USING btree (completed_at) WHERE (completed_at IS NOT NULL);
CREATE INDEX idx_workflow_status_deadline_v2 ON skills_checkpoints.workflow_status USING btree (workflow_deadline_epoch_ms) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text, 'DELAYED'::text, 'SUSPENDED'::text])) AND (workflow_deadline_epoch_ms IS NOT NULL));
CREATE INDEX idx_workflow_status_delayed ON skills_checkpoints.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'DELAYED'::text);
CREATE INDEX idx_workflow_status_failed ON skills_checkpoints.workflow_status USING btree (status, created_at) WHERE (status = ANY (ARRAY['ERROR'::text, 'CANCELLED'::text, 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'::text]));
CREATE INDEX idx_workflow_status_forked_from ON skills_checkpoints.workflow_status USING btree (forked_from) WHERE (forked_from IS NOT NULL);
CREATE INDEX idx_workflow_status_in_flight_v2 ON skills_checkpoints.workflow_status USING btree (queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]));
CREATE INDEX idx_workflow_status_object ON skills_checkpoints.workflow_status USING btree (object_name, created_at) INCLUDE (application_name) WHERE (object_name IS NOT NULL);
CREATE INDEX idx_workflow_status_object_id ON skills_checkpoints.workflow_status USING btree (object_id, created_at) INCLUDE (application_name) WHERE (object_id IS NOT NULL);
CREATE INDEX idx_workflow_status_parent_workflow_id ON skills_checkpoints.workflow_status USING btree (parent_workflow_id) WHERE (parent_workflow_id IS NOT NULL);
CREATE INDEX idx_workflow_status_partition_dequeue_v3 ON skills_checkpoints.workflow_status USING btree (queue_name, status, queue_partition_key, priority, created_at, workflow_uuid) INCLUDE (application_name) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text])) AND (queue_partition_key IS NOT NULL));
CREATE INDEX idx_workflow_status_pending ON skills_checkpoints.workflow_status USING btree (created_at) WHERE (status = 'PENDING'::text);
CREATE INDEX idx_workflow_status_rate_limited ON skills_checkpoints.workflow_status USING btree (queue_name, started_at_epoch_ms) WHERE (rate_limited = true);
CREATE INDEX idx_workflow_status_schedule_name ON skills_checkpoints.workflow_status USING btree (schedule_name) WHERE (schedule_name IS NOT NULL);
CREATE INDEX idx_workflow_status_started_at ON skills_checkpoints.workflow_status USING btree (started_at_epoch_ms) WHERE (started_at_epoch_ms IS NOT NULL);
CREATE INDEX idx_workflow_status_suspended ON skills_checkpoints.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'SUSPENDED'::text);
CREATE INDEX idx_workflow_topic ON skills_checkpoints.notifications USING btree (destination_uuid, topic);
CREATE UNIQUE INDEX uq_application_versions_owner_version ON skills_checkpoints.application_versions USING btree (application_name, version_name) WHERE (application_name IS NOT NULL);
CREATE UNIQUE INDEX uq_application_versions_unclaimed_version ON skills_checkpoints.application_versions USING btree (version_name) WHERE (application_name IS NULL);
CREATE UNIQUE INDEX uq_workflow_status_dedup_id ON skills_checkpoints.workflow_status USING btree (queue_name, deduplication_id) WHERE (deduplication_id IS NOT NULL);
CREATE INDEX workflow_status_created_at_index ON skills_checkpoints.workflow_status USING btree (created_at);
ALTER TABLE ONLY skills_checkpoints.notifications
    ADD CONSTRAINT notifications_destination_uuid_fkey FOREIGN KEY (destination_uuid) REFERENCES skills_checkpoints.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY skills_checkpoints.streams
    ADD CONSTRAINT streams_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES skills_checkpoints.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY skills_checkpoints.workflow_events_history
    ADD CONSTRAINT workflow_events_history_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES skills_checkpoints.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY skills_checkpoints.workflow_events
    ADD CONSTRAINT workflow_events_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES skills_checkpoints.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
