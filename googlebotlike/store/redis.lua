-- The Redis store's operations. Each call is one atomic trip, with MessagePack in and out.
-- Whatever grows with a host's pages has the host as its hash tag.

local name, store_id, client, number, confirmed, given = unpack(cmsgpack.unpack(ARGV[1]))
local call = redis.call
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6

local NONE, DISCOVERY = 0, 1
local HEAD = '>Bdd' -- a page's lane, rank and weight; the page itself follows
local STEP = 500
local RECEIPT_LIFE = 7 * 86400
local IDENTITY, CRAWLERS, SPACES, RECEIPT = 'gbl:store', 'gbl:crawlers', 'gbl:spaces', 'gbl:receipt:' .. client
local LOGGED = 'gbl:logged' -- a space: the crawler whose change log names some of its records
-- No key has a time to live, since a Redis that is short of memory may evict those.
local CLIENTS, SNAPSHOT = 'gbl:clients', 'gbl:snapshot'

local function of(owner, part) return 'gbl:' .. part .. ':' .. owner end
local function at(host, owner, part) return 'gbl:{' .. host .. '}:' .. part .. ':' .. owner end

local function map(items, convert)
  local converted = {}
  for index, item in ipairs(items) do converted[index] = convert(item) end
  return converted
end

-- A `once` operation is answered from its receipt if it is sent again. A `plain` one can safely run twice.
local plain, once = {}, {}

function plain.open(version, fresh_id)
  if fresh_id and tonumber(call('HGET', IDENTITY, 'format') or 0) < version then
    call('HSET', IDENTITY, 'format', version)
    call('HSETNX', IDENTITY, 'id', fresh_id)
  end
  for _, gone in ipairs(fresh_id and call('ZRANGEBYSCORE', CLIENTS, '-inf', now - RECEIPT_LIFE) or {}) do
    call('DEL', 'gbl:receipt:' .. gone)
    call('ZREM', CLIENTS, gone)
  end
  return call('HMGET', IDENTITY, 'format', 'id')
end

function plain.close() return call('DEL', RECEIPT) + call('ZREM', CLIENTS, client) end
function plain.now() return now end
function plain.crawlers() return call('HKEYS', CRAWLERS) end

-- A snapshot has one reader, each of whose calls renews it. Writers are told to wait, unless it has lapsed.

function plain.hold_writers(life) return call('HSET', SNAPSHOT, 'reader', client, 'life', life, 'until', now + life) end

function once.release_writers()
  return call('HGET', SNAPSHOT, 'reader') == client and call('DEL', SNAPSHOT) == 1
end

local function must_wait()
  local reader, life, deadline = unpack(call('HMGET', SNAPSHOT, 'reader', 'life', 'until'))
  if reader == client then
    call('HSET', SNAPSHOT, 'until', now + life)
  elseif reader and (once[name] or name == 'hold_writers') then
    if now < tonumber(deadline) then return true end
    call('DEL', SNAPSHOT)
  end
end

-- Records. A space has a hash for each shard, and a set that lists them.

function plain.spaces()
  local used = {}
  for _, space in ipairs(call('SMEMBERS', SPACES)) do
    if call('EXISTS', of(space, 'shards')) == 1 then used[#used + 1] = space end
  end
  return used
end

function plain.get(space, places)
  return { now, map(places, function(place) return call('HGET', at(place[1], space, 'records'), place[2]) end) }
end

-- A change whose item equals a record only names it, and the record's `logged` hash has that change's
-- number. Just before the record is written again, its value goes to the crawler's `replaced` hash.
local function keep_for_the_log(crawler, space, shard, field)
  local seq = call('HGET', at(shard, space, 'logged'), field)
  if seq then
    call('HSET', of(crawler, 'replaced'), seq, call('HGET', at(shard, space, 'records'), field) or '')
    call('HDEL', at(shard, space, 'logged'), field)
  end
end

local function set_records(records)
  local listed, logger = {}, {}
  for _, record in ipairs(records) do
    local space, shard, field, value = unpack(record)
    local hash = at(shard, space, 'records')
    if logger[space] == nil then logger[space] = call('HGET', LOGGED, space) end
    if logger[space] then keep_for_the_log(logger[space], space, shard, field) end
    if value then
      call('HSET', hash, field, value)
      listed[hash] = listed[hash] or call('SADD', of(space, 'shards'), shard) + call('SADD', SPACES, space)
    elseif call('HDEL', hash, field) == 1 and call('EXISTS', hash) == 0 then
      call('SREM', of(space, 'shards'), shard)
      listed[hash] = nil
    end
  end
end

-- Writes only if the records, and roughly the time, are still those that the caller read.
function once.swap(space, places, expected, deadline, records)
  local current = plain.get(space, places)
  if now > deadline then return current end
  for index, value in ipairs(current[2]) do
    if value ~= expected[index] then return current end
  end
  set_records(records)
  return false
end

function plain.members(owner, part, cursor) return call('SSCAN', of(owner, part), cursor, 'COUNT', STEP) end

-- Reads on through some hosts' hashes. Returns how many are finished, the cursor in the next, and the finds.
function plain.walk(owner, part, hosts, cursor)
  local finished, size, found = 0, 0, {}
  while finished < #hosts and size < STEP do
    local host = hosts[finished + 1]
    local step = call('HSCAN', at(host, owner, part), cursor, 'COUNT', STEP / 2)
    cursor, size, found[#found + 1] = step[1], size + #step[2], { host, step[2] }
    if cursor == '0' then finished = finished + 1 end
  end
  return { finished, cursor, found }
end

-- Workers and their leases.

local function is_alive(crawler, worker) return call('HEXISTS', of(crawler, 'workers'), worker) == 1 end

function plain.leave(crawler, worker)
  local holders = call('HGETALL', of(crawler, 'holders'))
  for index = 1, #holders, 2 do
    if holders[index + 1] == worker then
      call('HDEL', of(crawler, 'holders'), holders[index])
      call('ZADD', of(crawler, 'wakes'), 0, holders[index])
    end
  end
  call('HDEL', of(crawler, 'workers'), worker)
  return call('ZREM', of(crawler, 'beats'), worker)
end

local function end_the_silent(crawler, life)
  for _, worker in ipairs(call('ZRANGEBYSCORE', of(crawler, 'beats'), '-inf', now - life)) do
    plain.leave(crawler, worker)
  end
end

function plain.beat(crawler, worker, life)
  if not is_alive(crawler, worker) then return false end
  local beats = of(crawler, 'beats')
  -- When nobody at all was heard, not even this live worker, the silence was Redis's. It counts against none.
  local silence = now - call('ZREVRANGE', beats, 0, 0, 'WITHSCORES')[2]
  if silence > life / 3 then
    for _, other in ipairs(call('ZRANGE', beats, 0, -1)) do call('ZINCRBY', beats, silence, other) end
  end
  call('ZADD', beats, now, worker)
  return true
end

function once.join(crawler, worker, status, life)
  call('HSETNX', CRAWLERS, crawler, 0)
  end_the_silent(crawler, life)
  call('HSET', of(crawler, 'workers'), worker, status)
  call('ZADD', of(crawler, 'beats'), now, worker)
  return call('HLEN', of(crawler, 'workers')) - 1
end

function plain.heartbeat(crawler, worker, status, horizon, life)
  if not plain.beat(crawler, worker, life) then return false end
  call('ZADD', CLIENTS, now, client)
  call('HSET', of(crawler, 'workers'), worker, status)
  end_the_silent(crawler, life)
  local wakes, later = of(crawler, 'wakes'), string.format('(%.17g', horizon)
  return {
    call('ZRANGEBYSCORE', wakes, '-inf', horizon),
    call('ZRANGEBYSCORE', wakes, later, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2] or false,
    call('HGETALL', of(crawler, 'holders')),
    call('HGETALL', of(crawler, 'workers')),
  }
end

function once.lease(crawler, worker, hosts)
  if not is_alive(crawler, worker) then return false end
  local holders, leased = of(crawler, 'holders'), {}
  for _, host in ipairs(hosts) do
    if call('SISMEMBER', of(crawler, 'hosts'), host) == 1 and (call('HGET', holders, host) or worker) == worker then
      call('HSET', holders, host, worker)
      call('ZREM', of(crawler, 'wakes'), host)
      leased[#leased + 1] = host
    end
  end
  return leased
end

-- Pages. A host has a hash of them, and a sorted set for each lane.

-- Rewrites the page of each edit, whose first item is its key. `revise` gets the edit and the page's
-- lane, rank, weight and body (nil if there is none), and returns new ones, false to delete, or nil.
local function edit_pages(crawler, host, edits, revise)
  local pages = at(host, crawler, 'pages')
  for _, edit in ipairs(edits) do
    local key, lane, rank, weight, body = edit[1]
    local stored = call('HGET', pages, key)
    if stored then
      lane, rank, weight, body = struct.unpack(HEAD, stored)
      body = stored:sub(body)
    end
    local new_lane, new_rank, new_weight, new_body = revise(edit, lane, rank, weight, body)
    if new_lane then
      call('HSET', pages, key, struct.pack(HEAD, new_lane, new_rank, new_weight) .. new_body)
      if new_lane ~= NONE and (new_lane ~= lane or new_rank ~= rank) then
        call('ZADD', at(host, crawler, new_lane), new_rank, key)
      end
    elseif new_lane == false then
      call('HDEL', pages, key)
    end
    if stored and new_lane ~= nil and new_lane ~= lane then call('ZREM', at(host, crawler, lane), key) end
  end
end

local revisions = {
  credit = function(edit, lane, rank, weight, body)
    if lane then return lane, lane == DISCOVERY and rank - edit[2] or rank, weight + edit[2], body end
  end,
  offer = function(edit, lane)
    if not lane then return unpack(edit, 2) end
  end,
  move = function(edit, lane, _, weight, body)
    if lane then return edit[2], edit[3], weight, body end
  end,
  put = function(edit, _, _, weight) return edit[2], edit[3], weight or edit[4], edit[5] end,
  -- cjson would spoil long numbers. So each field is added at the end, where it overrules the one before,
  -- and after a carriage return, by which the next patch of that field finds it.
  patch = function(edit, lane, rank, weight, body)
    if not lane then return end
    body = body:sub(1, -2)
    for field, value in pairs(edit[2]) do
      local label = '\r,"' .. field .. '":'
      body = body:gsub(label .. '[^\r]*', '') .. label .. value
    end
    return lane, rank, weight, body .. '}'
  end,
  remove = function() return false end,
  weigh = function(edit, lane, rank, weight, body)
    if lane then return lane, lane == DISCOVERY and rank + (weight - edit[2]) or rank, edit[2], body end
  end,
}

function once.edit(crawler, groups)
  for _, group in ipairs(groups) do edit_pages(crawler, group[2], group[3], revisions[group[1]]) end
  return true
end

function once.commit(crawler, worker, releases, woken, groups, records, changes)
  if worker and not is_alive(crawler, worker) then return false end
  local holders, wakes = of(crawler, 'holders'), of(crawler, 'wakes')
  local last = call('HINCRBY', CRAWLERS, crawler, #changes)
  for _, release in ipairs(releases) do
    local host, wake = unpack(release)
    if worker and call('HGET', holders, host) == worker then
      call('HDEL', holders, host)
      if wake then call('ZADD', wakes, math.min(wake, call('ZSCORE', wakes, host) or wake), host) end
    end
  end
  for _, host in ipairs(woken) do
    call('SADD', of(crawler, 'hosts'), host)
    if not worker or call('HGET', holders, host) ~= worker then call('ZADD', wakes, 0, host) end
  end
  once.edit(crawler, groups)
  set_records(records)
  for index, item in ipairs(changes) do
    local seq, kind = string.format('%d', last - #changes + index), 'item'
    if type(item) == 'table' then
      local space, shard, field = unpack(item)
      call('HSET', LOGGED, space, crawler)
      call('HSET', at(shard, space, 'logged'), field, seq)
      kind, item = 'record', cmsgpack.pack(item)
    end
    call('XADD', of(crawler, 'changes'), seq .. '-0', 'at', now, kind, item)
  end
  return true
end

function plain.peek(crawler, wants)
  return map(wants, function(want)
    local host, lane, limit, offset = unpack(want)
    local keys = limit > 0 and call('ZRANGE', at(host, crawler, lane), offset, offset + limit - 1) or {}
    return map(keys, function(key) return { key, call('HGET', at(host, crawler, 'pages'), key) } end)
  end)
end

function plain.count(crawler, hosts, lane)
  return map(hosts, function(host) return call('ZCARD', at(host, crawler, lane)) end)
end

function plain.find(crawler, refs)
  return map(refs, function(ref) return call('HGET', at(ref[1], crawler, 'pages'), ref[2]) end)
end

function once.forget(crawler, last_lane)
  for _, host in ipairs(call('SMEMBERS', of(crawler, 'hosts'))) do
    call('UNLINK', at(host, crawler, 'pages'))
    for lane = DISCOVERY, last_lane do call('UNLINK', at(host, crawler, lane)) end
  end
  for _, space in ipairs(call('SMEMBERS', SPACES)) do
    if space:sub(1, #crawler + 1) == crawler .. '/' then
      for _, shard in ipairs(call('SMEMBERS', of(space, 'shards'))) do
        call('UNLINK', at(shard, space, 'records'), at(shard, space, 'logged'))
      end
      call('UNLINK', of(space, 'shards'))
      call('SREM', SPACES, space)
      call('HDEL', LOGGED, space)
    end
  end
  call('UNLINK', of(crawler, 'hosts'), of(crawler, 'wakes'), of(crawler, 'holders'))
  call('UNLINK', of(crawler, 'changes'), of(crawler, 'replaced'))
  return call('HDEL', CRAWLERS, crawler)
end

-- The change log: a stream whose ids are the sequence numbers.

-- Its number as text, and either its item or false and the space, shard and field of the record that it names.
local function read_change(change)
  local seq, kind, item = change[1]:match('%d+'), change[2][3], change[2][4]
  if kind == 'item' then return seq, item end
  return seq, false, unpack(cmsgpack.unpack(item))
end

function plain.changes(crawler, since)
  local found = call('XRANGE', of(crawler, 'changes'), string.format('%d', since + 1), '+', 'COUNT', STEP)
  return map(found, function(change)
    local seq, item, space, shard, field = read_change(change)
    item = item or call('HGET', of(crawler, 'replaced'), seq)
    if item then return { tonumber(seq), item } end
    return { tonumber(seq), call('HGET', at(shard, space, 'records'), field), space, shard, field }
  end)
end

function plain.change_range(crawler)
  local last = tonumber(call('HGET', CRAWLERS, crawler) or 0)
  return { last - call('XLEN', of(crawler, 'changes')), last }
end

function once.start_changes(crawler, after) return call('HSETNX', CRAWLERS, crawler, after) end

-- Returns whether there may be more to drop.
function once.expire_changes(crawler, before)
  for _ = 1, STEP do
    local oldest = call('XRANGE', of(crawler, 'changes'), '-', '+', 'COUNT', 1)[1]
    if not oldest or tonumber(oldest[2][2]) >= before then return false end
    local seq, item, space, shard, field = read_change(oldest)
    if not item and call('HDEL', of(crawler, 'replaced'), seq) == 0 then call('HDEL', at(shard, space, 'logged'), field) end
    call('XDEL', of(crawler, 'changes'), oldest[1])
  end
  return true
end

-- The call itself.

if store_id and call('HGET', IDENTITY, 'id') ~= store_id then return redis.error_reply('EMPTIED store') end
local receipt = call('HMGET', RECEIPT, 'number', 'reply')
local applied = tonumber(receipt[1] or 0)
if applied < confirmed then return redis.error_reply('BEHIND its client') end
if applied >= number then return { applied, receipt[2] } end
if must_wait() then return redis.error_reply('BUSY with a copy of the store') end
local reply = cmsgpack.pack((plain[name] or once[name])(unpack(given)))
if once[name] then
  applied = number
  call('HSET', RECEIPT, 'number', number, 'reply', reply)
  call('ZADD', CLIENTS, now, client)
end
return { applied, reply }
